import gguf
import numpy as np
import pytest

from sharding.llm.local.convert import UnsupportedError, convert
from tests.tiny_llama import tiny_llama


def converted(folder, **changes):
    files, weights = tiny_llama(**changes)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    convert(folder, folder / "out.gguf", lambda done, total: None)
    tensors = gguf.GGUFReader(folder / "out.gguf").tensors
    return weights, {t.name: gguf.dequantize(t.data, t.tensor_type) for t in tensors}


def test_weights_survive_and_rotary_rows_are_interleaved(tmp_path):
    before, after = converted(tmp_path)
    assert len(after) == len(before)
    rows = [32 * head + row + half for head in (0, 1) for row in range(16) for half in (0, 16)]
    for name, expected in {
        "output_norm": before["model.norm.weight"],
        "blk.0.attn_v": before["model.layers.0.self_attn.v_proj.weight"],
        "blk.0.attn_q": before["model.layers.0.self_attn.q_proj.weight"][rows],
        "blk.0.attn_k": before["model.layers.0.self_attn.k_proj.weight"][rows],
    }.items():
        np.testing.assert_allclose(after[f"{name}.weight"], expected, atol=0.01)


@pytest.mark.parametrize(
    "changes", [{"model_type": "gpt2"}, {"rope_scaling": {"rope_type": "llama3"}}]
)
def test_what_would_convert_wrongly_is_refused(tmp_path, changes):
    with pytest.raises(UnsupportedError, match="GGUF"):
        converted(tmp_path, **changes)
    assert not (tmp_path / "out.gguf").exists()
