import sys

from support.programs import BUILD_DIR

sys.path.insert(0, str(BUILD_DIR / "python"))
