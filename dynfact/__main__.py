import sys

from dynfact.cli.main import main

sys.exit(main())
