"""The file that a child's Python is started on. The program then takes its place as `__main__`."""

import gc
import os
import sys

if __name__ == "__main__":
    # The folder that holds teachgrad goes last on the path, in case that is not installed.
    sys.path.append(os.path.abspath(os.path.join(__file__, *[os.pardir] * 4)))

    gc.disable()  # until the engine has loaded, which makes many objects and no garbage
    from teachgrad.debugger.launch import child

    child.main()
