import sys

from mlwheel.cli.main import main

sys.exit(main())
