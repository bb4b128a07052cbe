"""Providers, for rules that make files for `ml_wheel` or use its wheels."""

load("//rules/private:providers.bzl", _MlNativeInfo = "MlNativeInfo", _MlWheelInfo = "MlWheelInfo", _MlWheelSetInfo = "MlWheelSetInfo", _native_file = "native_file")

MlNativeInfo = _MlNativeInfo
MlWheelInfo = _MlWheelInfo
MlWheelSetInfo = _MlWheelSetInfo
native_file = _native_file
