"""A one-layer Llama checkpoint of random weights, which converts and loads in a moment."""

import json

import gguf.vocab
import numpy as np

WIDTH = 64


def tiny_llama(**changes):
    """The repository's files by name, and the weights that they hold."""
    vocabulary = [*gguf.vocab.bytes_to_unicode().values(), "ab", "<end>"]
    layer = ["self_attn.q", "self_attn.k", "self_attn.v", "self_attn.o"]
    layer += ["mlp.gate", "mlp.up", "mlp.down"]
    shapes = {f"model.layers.0.{name}_proj.weight": (WIDTH, WIDTH) for name in layer}
    for name in ("norm", "layers.0.input_layernorm", "layers.0.post_attention_layernorm"):
        shapes[f"model.{name}.weight"] = (WIDTH,)
    shapes["model.embed_tokens.weight"] = (len(vocabulary), WIDTH)
    random, weights, header, body = np.random.default_rng(0), {}, {}, b""
    for name, shape in shapes.items():
        weights[name] = random.uniform(-1, 1, shape).astype(np.float32)
        stored = (weights[name].view(np.uint32) >> 16).astype("<u2").tobytes()
        offsets = [len(body), len(body) + len(stored)]
        header[name] = {"dtype": "BF16", "shape": shape, "data_offsets": offsets}
        body += stored
    settings = {
        "config.json": {
            "model_type": "llama",
            "hidden_size": WIDTH,
            "intermediate_size": WIDTH,
            "num_hidden_layers": 1,
            "num_attention_heads": 2,
            "max_position_embeddings": 8192,
            "rms_norm_eps": 1e-5,
            "vocab_size": len(vocabulary),
            **changes,
        },
        "tokenizer.json": {
            "pre_tokenizer": {"type": "ByteLevel"},
            "added_tokens": [{"id": len(vocabulary) - 1, "content": "<end>", "special": True}],
            "model": {
                "type": "BPE",
                "vocab": {text: id_ for id_, text in enumerate(vocabulary)},
                "merges": [["a", "b"]],
            },
        },
        "tokenizer_config.json": {
            "eos_token": "<end>",
            "chat_template": "{% for m in messages %}{{ m.content }}{% endfor %}",
        },
    }
    files = {name: json.dumps(content).encode() for name, content in settings.items()}
    index = json.dumps(header).encode()
    files["model.safetensors"] = len(index).to_bytes(8, "little") + index + body
    return files, weights
