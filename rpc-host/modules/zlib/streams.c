// zlib's z_stream functions. `stream` is always the host's copy of the program's structure, with device pointers. Its
// `state` points to a host_stream, on which zlib operates.
#include "rpc-host/errors.h"
#include "rpc-host/remote.h"
#include "rpc-host/threads.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <zlib.h>

// The program may offer far more input than a call consumes, so it is copied in chunks. deflate's stored blocks
// depend on the available input up to the output's size and two windows, which DEFLATE_MARGIN_BYTES covers.
enum : size_t { MIN_CHUNK_BYTES = 1 << 12, DEFLATE_MARGIN_BYTES = 1 << 17, MAX_FIELD_BYTES = 1 << 16 };

// A gzip header that zlib retains.
struct host_header {
  gz_header header;
  uint64_t address;    // Of the program's structure, while inflate is filling it.
  unsigned user_count; // A copy of a stream shares its header.
  unsigned char fields[];
};

struct host_stream {
  z_stream stream;
  struct host_header *header;
  uint64_t window_address; // The window that the program passed to inflateBackInit.
  unsigned char window[];
};

static void *allocate_or_fail(size_t size) {
  void *memory = calloc(1, size);
  if (!memory) report_out_of_memory(size);
  return memory;
}

static struct host_stream *get_host_stream(const z_stream *stream) {
  return stream ? (struct host_stream *)stream->state : nullptr;
}

static void copy_counters(z_stream *destination, const z_stream *source) {
  destination->total_in = source->total_in;
  destination->total_out = source->total_out;
  destination->data_type = source->data_type;
  destination->adler = source->adler;
}

// Returns null, which zlib rejects, if `stream` is not initialized.
static z_stream *load_stream(const z_stream *stream) {
  struct host_stream *host = get_host_stream(stream);
  if (host) copy_counters(&host->stream, stream);
  return host ? &host->stream : nullptr;
}

static void release_header(struct host_header *header) {
  if (header && !--header->user_count) free(header);
}

static void store_stream(z_stream *stream) {
  struct host_stream *host = get_host_stream(stream);
  if (!host) return;
  copy_counters(stream, &host->stream);
  stream->msg = (char *)intern_remote_string(host->stream.msg);
  // Initialization has failed, or the stream has ended.
  if (host->stream.state) return;
  release_header(host->header);
  free(host);
  stream->state = nullptr;
}

static struct host_stream *create_stream(z_stream *stream, size_t window_bytes) {
  if (stream) stream->state = allocate_or_fail(sizeof(struct host_stream) + window_bytes);
  return get_host_stream(stream);
}

// The arguments after the stream are integers, or pointers to the host's copies.
#define PARAMETERS uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f, uint64_t g
static uint64_t forward_call(void *function, z_stream *stream, PARAMETERS) {
  uint64_t result =
      ((uint64_t (*)(z_stream *, PARAMETERS))function)(load_stream(stream), a, b, c, d, e, f, g);
  store_stream(stream);
  return result;
}

// clang-format off
#define FORWARD(name) \
  uint64_t serve_##name(z_stream *stream, PARAMETERS) { return forward_call(name, stream, a, b, c, d, e, f, g); }
#define INITIALIZE(name) uint64_t serve_##name(z_stream *stream, PARAMETERS) { \
  create_stream(stream, 0); return forward_call(name, stream, a, b, c, d, e, f, g); }
INITIALIZE(deflateInit_) INITIALIZE(deflateInit2_) INITIALIZE(inflateInit_) INITIALIZE(inflateInit2_)
FORWARD(deflateEnd) FORWARD(deflateReset) FORWARD(deflateResetKeep) FORWARD(deflatePrime) FORWARD(deflateSetDictionary)
FORWARD(inflateEnd) FORWARD(inflateReset) FORWARD(inflateResetKeep) FORWARD(inflatePrime) FORWARD(inflateSetDictionary)
FORWARD(deflateTune) FORWARD(deflateBound) FORWARD(deflatePending) FORWARD(inflateReset2) FORWARD(inflateSyncPoint)
FORWARD(inflateValidate) FORWARD(inflateMark) FORWARD(inflateBackEnd)

// Gives zlib a copy of up to `input_size` bytes of the input, and an output buffer of the program's size.
static z_stream *begin_transfer(const z_stream *stream, size_t input_size) {
  // clang-format on
  z_stream *host = load_stream(stream);
  if (!host) return nullptr;
  host->avail_in = MIN(stream->avail_in, input_size);
  host->next_in = read_remote_bytes((uint64_t)stream->next_in, host->avail_in);
  host->avail_out = stream->avail_out;
  host->next_out = stream->next_out ? allocate_scratch(stream->avail_out) : nullptr;
  return host;
}

// Advances the program's input past what zlib has consumed of a chunk of `chunk_size` bytes.
static void consume_input(z_stream *stream, const z_stream *host, size_t chunk_size) {
  stream->next_in += chunk_size - host->avail_in;
  stream->avail_in -= chunk_size - host->avail_in;
}

static void end_transfer(z_stream *stream, const z_stream *host) {
  size_t output_size = stream->avail_out - host->avail_out;
  write_remote_bytes((uint64_t)stream->next_out, host->next_out - output_size, output_size);
  stream->next_out += output_size;
  stream->avail_out = host->avail_out;
  store_stream(stream);
}

// Returns the size of the new chunk.
static size_t load_next_chunk(const z_stream *stream, z_stream *host, size_t size) {
  host->avail_in = MIN(stream->avail_in, size);
  host->next_in = read_remote_bytes((uint64_t)stream->next_in, host->avail_in);
  return host->avail_in;
}

int serve_deflate(z_stream *stream, int flush) {
  z_stream *host = begin_transfer(stream, 0);
  if (!host) return Z_STREAM_ERROR;
  int result;
  size_t chunk_size = stream->avail_out + DEFLATE_MARGIN_BYTES;
  do {
    chunk_size = load_next_chunk(stream, host, 2 * chunk_size);
    result = MAY_BLOCK(deflate(host, chunk_size == stream->avail_in ? flush : Z_NO_FLUSH));
    consume_input(stream, host, chunk_size);
  } while (result == Z_OK && stream->avail_in && !host->avail_in && host->avail_out);
  end_transfer(stream, host);
  return result;
}

static void store_header_field(unsigned char **field, const unsigned char *copy, size_t size) {
  if (copy) write_remote_bytes((uint64_t)*field, copy, size);
  if (!copy) *field = nullptr;
}

static size_t get_field_size(const unsigned char *string, size_t capacity) {
  return string ? MIN(strnlen((const char *)string, capacity) + 1, capacity) : 0;
}

static void store_header(struct host_header *host) {
  if (!host || !host->address) return;
  const gz_header *copy = &host->header;
  const gz_header *original = read_remote_bytes(host->address, sizeof *original);
  gz_header header = *copy;
  header.extra = original->extra;
  header.name = original->name;
  header.comment = original->comment;
  store_header_field(&header.extra, copy->extra, MIN(copy->extra_len, copy->extra_max));
  store_header_field(&header.name, copy->name, get_field_size(copy->name, copy->name_max));
  store_header_field(&header.comment, copy->comment, get_field_size(copy->comment, copy->comm_max));
  write_remote_bytes(host->address, &header, sizeof header);
  if (header.done) host->address = 0;
}

int serve_inflate(z_stream *stream, int flush) {
  enum { AT_BLOCK_BOUNDARY = 128, AFTER_BLOCK_HEADER = 256 };
  z_stream *host = begin_transfer(stream, 0);
  if (!host) return Z_STREAM_ERROR;
  int result;
  size_t chunk_size = MAX(MIN(stream->avail_out, 1 << 20) / 2, MIN_CHUNK_BYTES);
  for (bool is_first = true;; is_first = false) {
    chunk_size = load_next_chunk(stream, host, is_first ? chunk_size : 2 * chunk_size);
    result = MAY_BLOCK(inflate(host, flush));
    consume_input(stream, host, chunk_size);
    // An earlier chunk has made progress.
    if (result == Z_BUF_ERROR && !is_first && flush != Z_FINISH) result = Z_OK;
    bool has_stopped =
        flush >= Z_BLOCK && host->data_type & (AT_BLOCK_BOUNDARY | (flush == Z_TREES) * AFTER_BLOCK_HEADER);
    if ((result != Z_OK && result != Z_BUF_ERROR) || has_stopped || host->avail_in || !stream->avail_in)
      break;
  }
  store_header(get_host_stream(stream)->header);
  end_transfer(stream, host);
  return result;
}

int serve_deflateParams(z_stream *stream, int level, int strategy) {
  z_stream *host = begin_transfer(stream, SIZE_MAX);
  if (!host) return Z_STREAM_ERROR;
  int result = MAY_BLOCK(deflateParams(host, level, strategy));
  consume_input(stream, host, stream->avail_in);
  end_transfer(stream, host);
  return result;
}

int serve_inflateSync(z_stream *stream) {
  z_stream *host = begin_transfer(stream, SIZE_MAX);
  if (!host) return Z_STREAM_ERROR;
  int result = inflateSync(host);
  consume_input(stream, host, stream->avail_in);
  store_stream(stream);
  return result;
}

static int get_dictionary(typeof(deflateGetDictionary) *function, z_stream *stream, uint64_t address,
                          uInt *size) {
  unsigned char *dictionary = allocate_scratch(1 << MAX_WBITS);
  uInt dictionary_size;
  int result = function(load_stream(stream), dictionary, &dictionary_size);
  if (result == Z_OK && address) write_remote_bytes(address, dictionary, dictionary_size);
  if (result == Z_OK && size) *size = dictionary_size;
  return result;
}

int serve_deflateGetDictionary(z_stream *stream, uint64_t address, uInt *size) {
  return get_dictionary(deflateGetDictionary, stream, address, size);
}

int serve_inflateGetDictionary(z_stream *stream, uint64_t address, uInt *size) {
  return get_dictionary(inflateGetDictionary, stream, address, size);
}

// Copies `header` and the given number of bytes of its three fields, which are in device memory.
static struct host_header *copy_header(const gz_header *header, const size_t sizes[3]) {
  struct host_header *host = allocate_or_fail(sizeof *host + sizes[0] + sizes[1] + sizes[2]);
  host->header = *header;
  host->user_count = 1;
  unsigned char **fields[] = {&host->header.extra, &host->header.name, &host->header.comment},
                *copy = host->fields;
  for (int i = 0; i < 3; copy += sizes[i++]) {
    if (!*fields[i]) continue;
    read_remote_into(copy, (uint64_t)*fields[i], sizes[i]);
    *fields[i] = copy;
  }
  return host;
}

static int replace_header(z_stream *stream, typeof(deflateSetHeader) *function, struct host_header *header) {
  int result = function(load_stream(stream), header ? &header->header : nullptr);
  if (result != Z_OK) return free(header), result;
  struct host_stream *host = get_host_stream(stream);
  release_header(host->header);
  host->header = header;
  return result;
}

static size_t get_remote_string_size(const unsigned char *string) {
  return string ? strlen(read_remote_string((uint64_t)string)) + 1 : 0;
}

int serve_deflateSetHeader(z_stream *stream, const gz_header *header) {
  if (!header) return replace_header(stream, deflateSetHeader, nullptr);
  size_t sizes[] = {header->extra ? header->extra_len % MAX_FIELD_BYTES : 0,
                    get_remote_string_size(header->name), get_remote_string_size(header->comment)};
  return replace_header(stream, deflateSetHeader, copy_header(header, sizes));
}

int serve_inflateGetHeader(z_stream *stream, uint64_t address) {
  const gz_header *header = read_remote_bytes(address, sizeof *header);
  size_t sizes[] = {header->extra ? header->extra_max : 0, header->name ? header->name_max : 0,
                    header->comment ? header->comm_max : 0};
  struct host_header *host = copy_header(header, sizes);
  host->address = address;
  int result = replace_header(stream, inflateGetHeader, host);
  if (result == Z_OK)
    write_remote_bytes(address + offsetof(gz_header, done), &host->header.done, sizeof header->done);
  return result;
}

static int copy_stream(typeof(deflateCopy) *function, z_stream *destination, const z_stream *source) {
  if (!destination || !load_stream(source)) return Z_STREAM_ERROR;
  *destination = *source;
  struct host_stream *host = create_stream(destination, 0);
  int result = function(&host->stream, load_stream(source));
  if (result != Z_OK) host->stream.state = nullptr;
  if (result == Z_OK && (host->header = get_host_stream(source)->header)) host->header->user_count++;
  store_stream(destination);
  return result;
}

int serve_deflateCopy(z_stream *destination, const z_stream *source) {
  return copy_stream(deflateCopy, destination, source);
}
int serve_inflateCopy(z_stream *destination, const z_stream *source) {
  return copy_stream(inflateCopy, destination, source);
}

int serve_inflateBackInit_(z_stream *stream, int window_bits, uint64_t window_address, const char *version,
                           int size) {
  struct host_stream *host = create_stream(stream, 1 << MAX_WBITS);
  if (host) host->window_address = window_address;
  int result = inflateBackInit_(load_stream(stream), window_bits,
                                host && window_address ? host->window : nullptr, version, size);
  store_stream(stream);
  return result;
}

// The program's callbacks of one inflateBack call, and its current input.
struct back_callbacks {
  const struct host_stream *host;
  uint64_t read_function, read_argument, write_function, write_argument;
  uint64_t pointer_address; // Device memory in which read_function stores its buffer's address.
  uint64_t input_end;
  unsigned char *input;
};

static unsigned char *copy_back_input(struct back_callbacks *callbacks, uint64_t address, unsigned size) {
  free(callbacks->input);
  callbacks->input = allocate_or_fail(size + 1ul);
  callbacks->input_end = address + size;
  read_remote_into(callbacks->input, address, size);
  return callbacks->input;
}

static unsigned read_back_input(void *argument, unsigned char **buffer) {
  struct back_callbacks *callbacks = argument;
  unsigned size = call_remote_function(callbacks->read_function, callbacks->read_argument,
                                       callbacks->pointer_address, 0, 0);
  uint64_t address = 0;
  if (size) read_remote_into(&address, callbacks->pointer_address, sizeof address);
  *buffer = copy_back_input(callbacks, address, size);
  return size;
}

static int write_back_output(void *argument, unsigned char *buffer, unsigned size) {
  const struct back_callbacks *callbacks = argument;
  uint64_t address = callbacks->host->window_address + (buffer - callbacks->host->window);
  write_remote_bytes(address, buffer, size);
  return (int)call_remote_function(callbacks->write_function, callbacks->write_argument, address, size, 0);
}

int serve_inflateBack(z_stream *stream, uint64_t read_function, uint64_t read_argument,
                      uint64_t write_function, uint64_t write_argument) {
  z_stream *host = load_stream(stream);
  if (!host) return Z_STREAM_ERROR;
  struct back_callbacks callbacks = {get_host_stream(stream), read_function,
                                     read_argument,           write_function,
                                     write_argument,          reallocate_remote(0, sizeof(uint64_t))};
  if (!callbacks.pointer_address) return Z_MEM_ERROR;
  host->avail_in = stream->avail_in;
  host->next_in =
      stream->next_in ? copy_back_input(&callbacks, (uint64_t)stream->next_in, stream->avail_in) : nullptr;
  int result = inflateBack(host, read_back_input, &callbacks, write_back_output, &callbacks);
  stream->next_in = host->next_in ? (unsigned char *)(callbacks.input_end - host->avail_in) : nullptr;
  stream->avail_in = host->avail_in;
  free(callbacks.input);
  reallocate_remote(callbacks.pointer_address, 0);
  store_stream(stream);
  return result;
}
