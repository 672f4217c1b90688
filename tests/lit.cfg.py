"""lit's configuration. tests/CMakeLists.txt passes the parameters."""

import os
import pathlib
import shlex
import shutil
import subprocess

import lit.formats

build_directory = os.path.abspath(lit_config.params["build"])
device = os.environ.get("OMP_GPU_TEST_DEVICE", "host")
tests_directory = os.path.dirname(__file__)

config.name = "omp-gpu"
config.test_format = lit.formats.ShTest(execute_external=True)
config.suffixes = [".c", ".cpp", ".ll", ".test"]
config.excludes = ["tools", "inputs"]
config.test_source_root = tests_directory
config.test_exec_root = os.path.join(build_directory, "tests")

config.environment["PATH"] = os.pathsep.join(
    [
        os.path.join(build_directory, "bin"),
        os.path.join(tests_directory, "tools"),
        lit_config.params["llvm_tools"],
        os.environ["PATH"],
        "/usr/sbin",
    ]
)
config.environment["OMP_GPU_DEVICE"] = device
config.environment["OMP_GPU_CACHE"] = os.path.join(build_directory, "tests", "cache")
config.environment["OMP_GPU_TIMEOUT"] = os.environ.get("OMP_GPU_TIMEOUT", "40")
config.environment["LC_ALL"] = "C.UTF-8"
for name in ["CUDA_HOME", "CUDA_VISIBLE_DEVICES", "OMP_GPU_PTXAS"]:
    if name in os.environ:
        config.environment[name] = os.environ[name]


def find_ptxas():
    """Returns the path of the ptxas that omp-gpu-cc uses, or None."""
    if "OMP_GPU_PTXAS" in os.environ:
        return shutil.which(os.environ["OMP_GPU_PTXAS"])
    directories = [os.environ["PATH"], "/usr/local/cuda/bin"]
    if "CUDA_HOME" in os.environ:
        directories.insert(0, os.path.join(os.environ["CUDA_HOME"], "bin"))
    return shutil.which("ptxas", path=os.pathsep.join(directories))


def create_fast_ptxas(ptxas_path):
    """Returns the path of a ptxas for programs that are not run. Without its optimizer, it takes a quarter of the time."""
    if b"--Ofast-compile" not in subprocess.run([ptxas_path, "--help"], capture_output=True).stdout:
        return ptxas_path
    directory = pathlib.Path(config.test_exec_root, "cuda-tools")
    directory.mkdir(parents=True, exist_ok=True)
    # omp-gpu-cc expects nvlink in the directory of ptxas.
    for name, options in [("ptxas", "--Ofast-compile max"), ("nvlink", "")]:
        tool_path = shlex.quote(os.path.join(os.path.dirname(ptxas_path), name))
        (directory / name).write_text(f'#!/bin/sh\nexec {tool_path} {options} "$@"\n')
        (directory / name).chmod(0o755)
    return str(directory / "ptxas")


config.available_features.add("host" if device == "host" else "gpu")
if not os.path.exists("/dev/nvidiactl"):
    config.available_features.add("no-gpu")
ptxas_path = find_ptxas()
if ptxas_path:
    config.available_features.add("ptxas")
    config.environment["FAST_PTXAS"] = create_fast_ptxas(ptxas_path)
    config.environment["OFFLOAD_ARCH"] = os.environ.get("OFFLOAD_ARCH", "sm_90" if device == "host" else "")
if os.geteuid() == 0:
    config.available_features.add("root")
if os.path.exists(os.path.join(build_directory, "lib", "omp-gpu", "stock")):
    config.available_features.add("stock")
if subprocess.run("unshare -rm mount -t tmpfs none /mnt", shell=True, capture_output=True).returncode == 0:
    config.available_features.add("mounts")
if shutil.which("mpicc.mpich"):
    config.available_features.add("mpich")
if os.path.exists("/usr/lib/x86_64-linux-gnu/liblapack.so"):
    config.available_features.add("lapack")
nvtx_include_directory = lit_config.params.get("nvtx", "")
if os.path.isdir(nvtx_include_directory):
    config.available_features.add("nvtx")
for tool in ["autoconf", "cmake", "dpkg-deb", "make", "script", "slurmctld"]:
    if shutil.which(tool, path=config.environment["PATH"]):
        config.available_features.add(tool)

plugin_path = os.path.join(build_directory, "lib", "omp-gpu", "passes.so")
config.recursiveExpansionLimit = 2
config.substitutions += [
    ("%pass", f"opt -S -load-pass-plugin={plugin_path} -passes"),
    # Native builds link the libomp that was built with libomptarget, so that the versions match.
    ("%openmp", f"-fopenmp -L{build_directory}/lib/omp-gpu -Wl,-rpath,{build_directory}/lib/omp-gpu"),
    ("%nvtx_include", nvtx_include_directory),
    ("%root", os.path.dirname(tests_directory)),
    ("%build", build_directory),
    # These create %t and make it the working directory: with the test's split-file parts, or empty.
    ("%split", "rm -rf %t && split-file %s %t && cd %t"),
    ("%enter_empty_directory", "rm -rf %t && mkdir -p %t && cd %t"),
]
