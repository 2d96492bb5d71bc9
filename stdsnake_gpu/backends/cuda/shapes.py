"""Types and sizes that launches share."""

import numpy as np

F32, F64, I32, I16 = np.float32, np.float64, np.int32, np.int16
WARP = 32
THREADS = 256
MAX_THREADS, MAX_GRID = 512, (2**31 - 1, 65535, 65535)  # 512 threads of 128 registers fill a block
SHARED_BYTES = 48 << 10  # the most that a block gets on every card


def parts(total: int, size: int) -> int:
    return -(-total // size)


def whole_warps(threads: int) -> int:
    return parts(threads, WARP) * WARP
