from . import flow as flow
from . import fusion as fusion
from . import runtime as runtime
