bcr_test_module:
  # examples/consumer would download a compiler and torch.
  module_path: examples/host_compiler
  matrix:
    # Downloads go through the host's pip.
    platform: [ubuntu2404]
    bazel: [7.x, 8.x, 9.x]
  tasks:
    run_tests:
      name: Build, install and import a wheel
      platform: ${{ platform }}
      bazel: ${{ bazel }}
      test_targets: ["//:wheel_test"]
