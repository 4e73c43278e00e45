import sys

from piquet_cli.main import main

sys.exit(main())
