from . import compat as compat
from . import descriptor as descriptor
from . import flow as flow
from . import fusion as fusion
from . import motion as motion
from . import rescore as rescore
from . import runtime as runtime
from . import scan as scan
