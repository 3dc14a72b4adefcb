"""Conversion of a BERT or XLM-RoBERTa checkpoint to an int8 ONNX graph, so that it runs without torch."""

import json
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import onnx
import safetensors
from onnx import TensorProto, helper, numpy_helper

DTYPES = {"F32": np.float32, "F16": np.float16, "BF16": ml_dtypes.bfloat16}
MICROSOFT_DOMAIN = "com.microsoft"


class EncoderGraphBuilder:
    """Builds a graph for a single unpadded text, so that a vector never depends on the other texts in a batch."""

    def __init__(self, model_directory: Path) -> None:
        self.config = json.loads((model_directory / "config.json").read_text(encoding="utf-8"))
        self.weights = {
            name.removeprefix("bert.").removeprefix("roberta."): np.frombuffer(
                tensor["data"], DTYPES[tensor["dtype"]]
            ).reshape(tensor["shape"])
            for name, tensor in safetensors.deserialize((model_directory / "model.safetensors").read_bytes())
            if tensor["dtype"] in DTYPES
        }
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self.smoothing_factors: dict[str, np.ndarray] = {}

    def add_node(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        input_names = []
        for value in inputs:
            if isinstance(value, np.ndarray):
                self.constants.append(numpy_helper.from_array(value, f"constant{len(self.constants)}"))
            input_names.append(value if isinstance(value, str) else self.constants[-1].name)
        output = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, input_names, [output], **attributes))
        return output

    def get_weight(self, name: str) -> np.ndarray:
        return self.weights[name].astype(np.float32)

    def add_dense(self, value: str, name: str) -> str:
        matrix = self.get_weight(f"{name}.weight").T
        if (smoothing_factor := self.smoothing_factors.get(value)) is not None:
            # A few outlier channels would consume the whole int8 range. Moving their scale into the weights
            # (SmoothQuant) raises the cosine similarity to the unquantised model from 0.993 to 0.998.
            value, matrix = (self.add_node("Mul", value, 1 / smoothing_factor), matrix * smoothing_factor[:, None])
        scales = np.maximum(np.abs(matrix).max(axis=0), 1e-12) / 127
        quantised = np.round(matrix / scales).astype(np.int8)
        bias = self.get_weight(f"{name}.bias")
        return self.add_node("DynamicQuantizeMatMul", value, quantised, scales, "", bias, domain=MICROSOFT_DOMAIN)

    def add_and_normalise(self, value: str, residual: str, name: str) -> str:
        gain, bias = (self.get_weight(f"{name}.LayerNorm.weight"), self.get_weight(f"{name}.LayerNorm.bias"))
        epsilon = float(self.config["layer_norm_eps"])
        output = self.add_node("LayerNormalization", self.add_node("Add", value, residual), gain, bias, epsilon=epsilon)
        magnitude = np.hypot(gain, bias)
        self.smoothing_factors[output] = (magnitude / np.median(magnitude)).clip(1)
        return output

    def add_embeddings(self) -> str:
        table = self.weights["embeddings.word_embeddings.weight"].astype(np.float16)
        word_embeddings = self.add_node("Cast", self.add_node("Gather", table, "input_ids"), to=TensorProto.FLOAT)
        # RoBERTa's position ids start after its padding token id.
        first_position = 0 if self.config["model_type"] == "bert" else self.config["pad_token_id"] + 1
        positions = self.get_weight("embeddings.position_embeddings.weight")[None, first_position:]
        positions = positions + self.get_weight("embeddings.token_type_embeddings.weight")[0]
        length = self.add_node("Shape", "input_ids", start=1)
        position_embeddings = self.add_node("Slice", positions, np.array([0]), length, np.array([1]))
        return self.add_and_normalise(word_embeddings, position_embeddings, "embeddings")

    def add_layer(self, value: str, name: str, *, first_token_only: bool) -> str:
        query_input = self.add_node("Gather", value, np.array([0]), axis=1) if first_token_only else value
        attention_output = self.add_node(
            "Attention",
            self.add_dense(query_input, f"{name}.attention.self.query"),
            self.add_dense(value, f"{name}.attention.self.key"),
            self.add_dense(value, f"{name}.attention.self.value"),
            q_num_heads=self.config["num_attention_heads"],
            kv_num_heads=self.config["num_attention_heads"],
        )
        attention_output = self.add_dense(attention_output, f"{name}.attention.output.dense")
        value = self.add_and_normalise(attention_output, query_input, f"{name}.attention.output")
        intermediate_output = self.add_node("Gelu", self.add_dense(value, f"{name}.intermediate.dense"))
        return self.add_and_normalise(
            self.add_dense(intermediate_output, f"{name}.output.dense"), value, f"{name}.output"
        )


def convert_checkpoint(model_directory: Path, target: Path, *, first_token_only: bool) -> None:
    """Write the checkpoint in `model_directory` to `target` as ONNX.

    With `first_token_only`, the last layer computes only the first token, which is all that CLS pooling reads.
    """
    builder = EncoderGraphBuilder(model_directory)
    value = builder.add_embeddings()
    layer_count = builder.config["num_hidden_layers"]
    for layer_index in range(layer_count):
        is_last = layer_index == layer_count - 1
        value = builder.add_layer(value, f"encoder.layer.{layer_index}", first_token_only=first_token_only and is_last)
    graph = helper.make_graph(
        builder.nodes,
        "encoder",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, "tokens"])],
        [helper.make_tensor_value_info(value, TensorProto.FLOAT, [1, "kept", builder.config["hidden_size"]])],
        builder.constants,
    )
    opsets = [helper.make_opsetid("", 23), helper.make_opsetid(MICROSOFT_DOMAIN, 1)]
    # The word embeddings go in an external file, which onnxruntime memory-maps, so all processes share one copy.
    onnx.save_model(
        helper.make_model(graph, opset_imports=opsets, ir_version=11),
        target,
        save_as_external_data=True,
        location="vocabulary.bin",
        size_threshold=8_000_000,
    )
