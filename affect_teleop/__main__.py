import sys

from affect_teleop.cli import main

sys.exit(main())
