#include "bench.h"

SEQUENTIAL(fputc, 0, 128, fputc((int)n, sink))
SEQUENTIAL(fputs, 1, 80, fputs(text, sink))
SEQUENTIAL(fwrite, 4096, 4096, fwrite(text, 1, n, sink))
SEQUENTIAL(fgetc, 0, 0, fgetc(source))
SEQUENTIAL(fread, 4096, 4096, fread(target, 1, n, source))
SEQUENTIAL(ftell, 0, 0, ftell(sink))
SEQUENTIAL(fopen, 0, 0, fclose(fopen("/dev/null", "r")))
