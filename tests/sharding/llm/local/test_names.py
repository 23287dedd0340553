import subprocess
import sys

import pytest

from sharding.llm.local import LocalModels, is_local
from sharding.llm.local.hub import choose_files
from sharding.llm.local.names import HubModel, source_of
from sharding.llm.model import FatalModelError
from sharding.value import LicError


def test_only_local_and_its_prefix_are_local():
    names = ["local", "local:a/b", "localai", "gpt-4o"]
    assert [name for name in names if is_local(name)] == ["local", "local:a/b"]


def test_a_name_is_a_file_if_there_is_one_and_else_a_repository(tmp_path):
    assert source_of("local:a/b") == HubModel("a/b")
    assert source_of("local:a/b/c.gguf") == HubModel("a/b", "c.gguf")
    (tmp_path / "a/b").mkdir(parents=True)
    (tmp_path / "a/b/c.gguf").touch()
    assert source_of("local:a/b/c.gguf") == tmp_path / "a/b/c.gguf"


@pytest.mark.parametrize("target", ["", "x.gguf", "models/x.gguf", "./a/b.gguf", "a/b/../c.gguf"])
async def test_a_missing_file_is_refused_with_the_forms_that_work(target, tmp_path):
    with pytest.raises(FatalModelError, match="local:OWNER/REPO"):
        await LocalModels(tmp_path).serve(f"local:{target}")


@pytest.mark.parametrize(
    ("name", "compact"),
    [
        ("local", True),
        ("local:x/SmolLM2-1.7B-Instruct-GGUF", True),
        ("local:x/stablelm-2-1_6b", True),
        ("local:x/Llama-3.2-3B-Instruct-GGUF", False),
        ("local:x/Qwen2.5-7B-Instruct-1M-GGUF", False),
        ("local:x/Mixtral-8x7B", False),
        ("local:x/many/tiny-135m-q4_k_m.gguf", True),
        ("local:1b-labs/unsized", False),
    ],
)
def test_the_size_in_a_name_decides_on_compact_prompts(name, compact, tmp_path):
    assert LocalModels(tmp_path).compact(name) is compact


async def test_a_small_file_is_compact_and_needs_no_download(tmp_path):
    (tmp_path / "mine.gguf").touch()
    models = LocalModels(tmp_path)
    assert models.compact("local:mine.gguf")
    assert await models.download_size("local:mine.gguf") is None
    assert await models.download_size("local") == 725_784_078


def test_a_middle_quantisation_is_chosen_with_all_its_parts():
    parts = [f"m-Q4_K_M-0000{n}-of-00002.gguf" for n in (1, 2)]
    files = ["README.md", "m-Q2_K.gguf", "a-mmproj-Q4_K_M.gguf", "m-Q4_K_M.gguf", *parts]
    assert choose_files(files) == parts
    assert choose_files(files, "m-Q2_K.gguf") == ["m-Q2_K.gguf"]
    with pytest.raises(LicError, match=r"Choose from m-Q2_K\.gguf"):
        choose_files(files, "other.gguf")


def test_a_repository_with_nothing_usable_is_refused():
    with pytest.raises(LicError, match="GGUF"):
        choose_files(["config.json", "pytorch_model.bin"])


def test_importing_loads_no_heavy_library():
    code = "import sys, sharding.llm.local; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "gguf", "huggingface_hub", "xllamacpp", "openai"} & set(loaded)
