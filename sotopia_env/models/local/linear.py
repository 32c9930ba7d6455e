"""Faster linear layers for the CPU, where they are most of the work."""

from typing import Any

import torch
from transformers.pytorch_utils import Conv1D

_TYPICAL_ROWS = 64


class PackedLinear(torch.nn.Module):
    """oneDNN, with the weights laid out for it once. Torch's default, MKL, runs at half the speed on AMD processors."""

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor | None) -> None:
        super().__init__()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(weight, _TYPICAL_ROWS)
        self.bias = bias

    def forward(self, inputs: torch.Tensor) -> Any:
        return torch.ops.mkldnn._linear_pointwise.default(inputs, self.weight, self.bias, "none", [], "")


def replace_linears(model: torch.nn.Module, kind: type[PackedLinear]) -> None:
    for parent in [module for module in model.modules() if module._modules]:
        for name in list(parent._modules):
            layer: Any = getattr(parent, name)
            if type(layer) in (torch.nn.Linear, Conv1D):
                weight = layer.weight.T if type(layer) is Conv1D else layer.weight
                bias = None if layer.bias is None else layer.bias.detach()
                setattr(parent, name, kind(weight.detach().contiguous(), bias))
