"""Fetches SmolLM2 from Hugging Face, and writes it as the GGUF file that llama.cpp serves.

Usage: to_gguf.py <repository> <file>. llama.cpp's own converter needs PyTorch and is not in its
conda package, so this one handles a single architecture with NumPy alone.
"""

import json
import sys
from pathlib import Path

import gguf
import numpy as np
import safetensors
from huggingface_hub import snapshot_download

repository, target = sys.argv[1], Path(sys.argv[2])
source = Path(
    snapshot_download(
        repository,
        allow_patterns=["*.json", "model.safetensors"],
        local_dir=target.parent / "download",
    )
)
config = json.loads((source / "config.json").read_text("utf-8"))
tokenizer = json.loads((source / "tokenizer.json").read_text("utf-8"))
heads, kv_heads = config["num_attention_heads"], config["num_key_value_heads"]
layers = config["num_hidden_layers"]

unfinished = target.with_suffix(".part")
writer = gguf.GGUFWriter(unfinished, "llama")
writer.add_block_count(layers)
writer.add_context_length(config["max_position_embeddings"])
writer.add_embedding_length(config["hidden_size"])
writer.add_feed_forward_length(config["intermediate_size"])
writer.add_head_count(heads)
writer.add_head_count_kv(kv_heads)
writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
writer.add_rope_freq_base(config["rope_theta"])

vocabulary = tokenizer["model"]["vocab"]
tokens = sorted(vocabulary, key=vocabulary.get)
special = {token["content"] for token in tokenizer["added_tokens"]}
writer.add_tokenizer_model("gpt2")
writer.add_tokenizer_pre("smollm")
writer.add_token_list(tokens)
writer.add_token_types(
    [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
)
gguf.SpecialVocab(source, load_merges=True).add_to_gguf(writer)
writer.add_add_bos_token(False)


def pair_rotary_rows(weights, head_count):
    """Hugging Face keeps the two halves of each head apart, and llama.cpp interleaves them."""
    halves = weights.reshape(head_count, 2, -1, weights.shape[1])
    return halves.swapaxes(1, 2).reshape(weights.shape)


names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, layers)
for name, tensor in safetensors.deserialize((source / "model.safetensors").read_bytes()):
    assert tensor["dtype"] == "BF16", f"{name} is {tensor['dtype']}"
    # NumPy has no bfloat16, which is the upper half of a float32.
    bits = np.frombuffer(tensor["data"], np.uint16).astype(np.uint32) << 16
    weights = bits.view(np.float32).reshape(tensor["shape"])
    if "q_proj" in name or "k_proj" in name:
        weights = pair_rotary_rows(weights, heads if "q_proj" in name else kv_heads)
    kind = gguf.GGMLQuantizationType.Q8_0 if weights.ndim == 2 else gguf.GGMLQuantizationType.F32
    stored_name = names.get_name(name, try_suffixes=[".weight"])
    writer.add_tensor(stored_name, gguf.quantize(weights, kind), raw_dtype=kind)

writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
unfinished.rename(target)
