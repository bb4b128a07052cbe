import sys

from mlwheel.frontends.cli.main import main

sys.exit(main())
