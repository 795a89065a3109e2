import sys

from aeslab.cli import main

sys.exit(main())
