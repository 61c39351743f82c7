"""With svmstruct-py, Cython and setuptools installed: python setup.py build_ext --inplace"""

from Cython.Build import cythonize
from setuptools import Extension, setup

from svmstruct_py.cython_ext.api import get_include

extension = Extension("interval_oracle", ["interval_oracle.pyx"], include_dirs=[get_include()])
setup(
    name="intervals",
    py_modules=["intervals", "intervals_plugin"],
    ext_modules=cythonize(
        extension,
        build_dir="build",
        include_path=[get_include()],
        compiler_directives={"boundscheck": False, "wraparound": False},
    ),
)
