# shellcheck shell=bash
# Completes the options of omp-gpu's commands, parsed from --help. Other arguments complete as file names.
_omp_gpu() {
  local candidates
  case $3:$2 in
  --device:*) candidates='gpu host' ;;
  *:-*) candidates=$("$1" --help 2>/dev/null | sed -nE 's/^  (-., )?(-[-A-Za-z]+).*/\2/p') ;;
  *) return ;;
  esac
  mapfile -t COMPREPLY < <(compgen -W "$candidates" -- "$2")
}
complete -o default -F _omp_gpu omp-gpu-run omp-gpu-cc omp-gpu-c++ omp-gpu-suite omp-gpu-bench
