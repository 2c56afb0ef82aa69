"""Download a small Llama or BERT model from Hugging Face, and write it as GGUF.

usage: gguf_from_hub.py REPOSITORY FILE

llama.cpp's own converter is not in its conda package, and needs PyTorch.
"""

import json
import os
import sys
from pathlib import Path

import gguf
import numpy
import safetensors
from huggingface_hub import snapshot_download


def tensors(folder):
    for name, tensor in safetensors.deserialize((folder / "model.safetensors").read_bytes()):
        if tensor["dtype"] == "BF16":  # the upper half of a float32
            values = (numpy.frombuffer(tensor["data"], "<u2").astype("<u4") << 16).view("<f4")
        elif tensor["dtype"] == "F32":
            values = numpy.frombuffer(tensor["data"], "<f4")
        else:
            continue
        yield name, values.reshape(tensor["shape"])


def interleave(weights, heads):
    """Transformers rotates the halves of a head against each other; llama.cpp rotates neighbours."""
    return weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)


def describe_llama(out, config, tokens, special):
    out.add_head_count_kv(config["num_key_value_heads"])
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])
    out.add_rope_freq_base(config["rope_theta"])
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("smollm")
    out.add_token_list(tokens)


def describe_bert(out, config, tokens, special):
    out.add_layer_norm_eps(config["layer_norm_eps"])
    out.add_causal_attention(False)
    out.add_pooling_type(gguf.PoolingType.MEAN)
    out.add_token_type_count(config["type_vocab_size"])
    out.add_tokenizer_model("bert")
    # WordPiece marks a word's later pieces; llama.cpp marks its first.
    out.add_token_list([t if t in special else t[2:] if t.startswith("##") else "\u2581" + t for t in tokens])


def convert(folder, target):
    config = json.loads((folder / "config.json").read_text())
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    kind, layers = config["model_type"], config["num_hidden_layers"]
    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}

    out = gguf.GGUFWriter(target, kind)
    out.add_block_count(layers)
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(config["hidden_size"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_head_count(config["num_attention_heads"])
    {"llama": describe_llama, "bert": describe_bert}[kind](out, config, tokens, special)
    out.add_token_types([gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens])
    gguf.SpecialVocab(folder, load_merges=kind == "llama").add_to_gguf(out)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH[kind.upper()], layers)
    for name, values in tensors(folder):
        if name.startswith("pooler."):
            continue
        if name.endswith("q_proj.weight"):
            values = interleave(values, config["num_attention_heads"])
        if name.endswith("k_proj.weight"):
            values = interleave(values, config["num_key_value_heads"])
        name = names.get_name(name, try_suffixes=(".weight", ".bias"))
        if kind == "llama" and values.ndim == 2:
            out.add_tensor(name, gguf.quantize(values, gguf.GGMLQuantizationType.Q8_0), raw_dtype=gguf.GGMLQuantizationType.Q8_0)
        else:
            out.add_tensor(name, values)
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()


if __name__ == "__main__":
    repository, target = sys.argv[1:]
    convert(Path(snapshot_download(repository, allow_patterns=["*.json", "*.txt", "model.safetensors"])), target + ".part")
    os.replace(target + ".part", target)
