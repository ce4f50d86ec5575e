"""Makes the pickled call in the given file, and leaves the answer in its place."""

import pickle
import sys
from pathlib import Path

sys.modules["kume"] = None  # type: ignore[assignment]  # importing it is now an error
file = Path(sys.argv[1])
file.write_bytes(pickle.dumps(pickle.loads(file.read_bytes())()))
