"""Converting a Llama-architecture checkpoint from safetensors to a Q8_0 GGUF file."""

import json
import math
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import gguf
import numpy as np
from numpy.typing import NDArray

from sharding.value import LicError, Record

SETTINGS = ("config.json", "tokenizer.json", "tokenizer_config.json")
TEMPLATE = "chat_template.jinja"

_PRE_TOKENIZERS = {("Digits", "ByteLevel"): "smollm", ("ByteLevel",): "gpt-2"}
_STORED_AS = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}
_Q8 = gguf.GGMLQuantizationType.Q8_0
_Q8_BLOCK = gguf.GGML_QUANT_SIZES[_Q8][0]


class UnsupportedError(LicError):
    def __init__(self, cause: str) -> None:
        super().__init__(
            f"the repository has no GGUF file and cannot be converted: {cause}. "
            "Name a repository with GGUF files; its name often ends in -GGUF."
        )


class _Tensor(NamedTuple):
    name: str
    stored: NDArray[Any]

    @property
    def quantised(self) -> bool:
        return self.stored.ndim == 2 and self.stored.shape[1] % _Q8_BLOCK == 0

    def values(self) -> NDArray[np.float32]:
        if self.stored.dtype == np.uint16:
            # numpy has no BF16, which is the upper half of a float32.
            return (self.stored.astype(np.uint32) << 16).view(np.float32)
        return self.stored.astype(np.float32)


def check(folder: Path) -> None:
    """Refuses what would convert wrongly. It needs only the small files, not the weights."""
    config, tokenizer, settings = _settings(folder)
    if config.get("model_type") != "llama":
        raise UnsupportedError(f"its architecture is {config.get('model_type')}, not llama")
    if config.get("quantization_config"):
        raise UnsupportedError("its weights are already quantised")
    if _rope(config).get("rope_type", _rope(config).get("type", "default")) != "default":
        raise UnsupportedError("it uses scaled rotary positions")
    if tokenizer["model"].get("type") != "BPE" or _splitters(tokenizer) not in _PRE_TOKENIZERS:
        raise UnsupportedError("its tokenizer is not of SmolLM's or GPT-2's kind")
    if not isinstance(settings.get("chat_template"), str):
        raise UnsupportedError("it has no chat template, so it is not a chat model")


def convert(folder: Path, out: Path, on_tensor: Callable[[int, int], None]) -> None:
    """Holds one tensor in memory at a time."""
    check(folder)
    config, tokenizer, settings = _settings(folder)
    tensors = list(_tensors(folder, config["num_hidden_layers"]))
    writer = gguf.GGUFWriter(out, "llama")
    _describe_network(writer, config)
    _describe_tokenizer(writer, config, tokenizer, settings)
    for tensor in tensors:
        shape, kind = tensor.stored.shape, _Q8 if tensor.quantised else None
        size = (
            math.prod(gguf.quant_shape_to_byte_shape(shape, _Q8)) if kind else 4 * math.prod(shape)
        )
        writer.add_tensor_info(tensor.name, shape, np.dtype(np.float32), size, kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for done, tensor in enumerate(tensors):
        on_tensor(done, len(tensors))
        values = tensor.values()
        if ".attn_q." in tensor.name:
            values = _interleave(values, config["num_attention_heads"])
        elif ".attn_k." in tensor.name:
            values = _interleave(values, _key_heads(config))
        writer.write_tensor_data(gguf.quantize(values, _Q8) if tensor.quantised else values)
    writer.close()
    with out.open("rb") as written:
        os.fsync(written.fileno())
    on_tensor(len(tensors), len(tensors))


def _settings(folder: Path) -> tuple[Record, Record, Record]:
    config, tokenizer, settings = (json.loads((folder / name).read_bytes()) for name in SETTINGS)
    if (folder / TEMPLATE).exists():
        settings["chat_template"] = (folder / TEMPLATE).read_text("utf-8")
    return config, tokenizer, settings


def _rope(config: Record) -> Record:
    return config.get("rope_parameters") or config.get("rope_scaling") or {}


def _key_heads(config: Record) -> int:
    return int(config.get("num_key_value_heads") or config["num_attention_heads"])


def _splitters(tokenizer: Record) -> tuple[str, ...]:
    first = tokenizer.get("pre_tokenizer") or {}
    return tuple(step.get("type") for step in first.get("pretokenizers", [first]))


def _tensors(folder: Path, layers: int) -> Iterator[_Tensor]:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, layers)
    for file in sorted(folder.glob("*.safetensors")):
        content = np.memmap(file, mode="r")
        body = 8 + int.from_bytes(content[:8].tobytes(), "little")
        for key, entry in json.loads(content[8:body].tobytes()).items():
            if key == "__metadata__" or key.endswith("rotary_emb.inv_freq"):
                continue
            name = names.get_name(key, try_suffixes=(".weight", ".bias"))
            if name is None or entry["dtype"] not in _STORED_AS:
                raise UnsupportedError(f"its tensor {key} ({entry['dtype']}) is of no known kind")
            start, end = entry["data_offsets"]
            stored = np.asarray(content[body + start : body + end])
            yield _Tensor(name, stored.view(_STORED_AS[entry["dtype"]]).reshape(entry["shape"]))


def _interleave(values: NDArray[np.float32], heads: int) -> NDArray[np.float32]:
    """transformers rotates a head's first half with its second; llama.cpp rotates neighbours."""
    return values.reshape(heads, 2, -1, *values.shape[1:]).swapaxes(1, 2).reshape(values.shape)


def _describe_network(writer: gguf.GGUFWriter, config: Record) -> None:
    head_size = config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"]
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(_key_heads(config))
    writer.add_key_length(head_size)
    writer.add_value_length(head_size)
    writer.add_rope_dimension_count(head_size)
    writer.add_rope_freq_base(config.get("rope_theta") or _rope(config).get("rope_theta", 10_000))
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def _describe_tokenizer(
    writer: gguf.GGUFWriter, config: Record, tokenizer: Record, settings: Record
) -> None:
    kinds = gguf.TokenType
    known = {id_: (text, kinds.NORMAL) for text, id_ in tokenizer["model"]["vocab"].items()}
    for added in tokenizer.get("added_tokens", ()):
        kind = kinds.CONTROL if added["special"] else kinds.USER_DEFINED
        known[added["id"]] = added["content"], kind
    tokens = [known.get(id_, (f"[PAD{id_}]", kinds.UNUSED)) for id_ in range(config["vocab_size"])]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(_PRE_TOKENIZERS[_splitters(tokenizer)])
    writer.add_token_list([text for text, _ in tokens])
    writer.add_token_types([kind for _, kind in tokens])
    # Newer files hold each merge as a pair, older ones as one string.
    merges = tokenizer["model"]["merges"]
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
    ids = {text: id_ for id_, (text, _) in known.items()}
    for role, add in (("bos", writer.add_bos_token_id), ("eos", writer.add_eos_token_id)):
        token = settings.get(f"{role}_token")
        text = token["content"] if isinstance(token, dict) else token
        if text in ids:
            add(ids[text])
    writer.add_add_bos_token(bool(settings.get("add_bos_token")))
    writer.add_chat_template(settings["chat_template"])
