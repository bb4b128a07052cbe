bcr_test_module:
  module_path: examples/consumer
  matrix:
    # The rules need Python 3.11 or newer, with pip, on the host.
    platform: [ubuntu2404]
    bazel: [7.x, 9.x]
  tasks:
    run_tests:
      name: Build, install and import a wheel
      platform: ${{ platform }}
      bazel: ${{ bazel }}
      test_targets: ["//:wheel_test"]
