// The databases of users, groups, mounts, hosts, networks, protocols and services, and the network interfaces.
#include "rpc-host/packing.h"
#include "rpc-host/remote.h"
#include "rpc-host/threads.h"
#include "wrapper/abi/posix_call_types.h"

#include <errno.h>
#include <grp.h>
#include <ifaddrs.h>
#include <linux/if_link.h>
#include <mntent.h>
#include <net/if.h>
#include <netdb.h>
#include <netpacket/packet.h>
#include <pwd.h>

// In these, `entry` is a structure at `offset` in `buffer`.
#define FIELD_OFFSET(field) (offset + offsetof(typeof(*entry), field))
#define PACK_STRING(field) pack_string(buffer, FIELD_OFFSET(field), entry->field)
#define PACK_ARRAY(field, item_size) pack_array(buffer, FIELD_OFFSET(field), entry->field, item_size)

// Defines pack_TAG, whose result is empty if the entry is null. The trailing arguments pack its fields.
#define DEFINE_PACKER(tag, ...)                                                                              \
  static struct pack_buffer pack_##tag(const struct tag *entry) {                                            \
    struct pack_buffer result = {}, *buffer = &result;                                                       \
    if (!entry) return result;                                                                               \
    size_t offset = pack_bytes(buffer, entry, sizeof *entry);                                                \
    __VA_ARGS__;                                                                                             \
    return result;                                                                                           \
  }
DEFINE_PACKER(passwd, PACK_STRING(pw_name), PACK_STRING(pw_passwd), PACK_STRING(pw_gecos),
              PACK_STRING(pw_dir), PACK_STRING(pw_shell))
DEFINE_PACKER(group, PACK_STRING(gr_name), PACK_STRING(gr_passwd), PACK_ARRAY(gr_mem, 0))
DEFINE_PACKER(mntent, PACK_STRING(mnt_fsname), PACK_STRING(mnt_dir), PACK_STRING(mnt_type),
              PACK_STRING(mnt_opts))
DEFINE_PACKER(hostent, PACK_STRING(h_name), PACK_ARRAY(h_aliases, 0),
              PACK_ARRAY(h_addr_list, entry->h_length))
DEFINE_PACKER(netent, PACK_STRING(n_name), PACK_ARRAY(n_aliases, 0))
DEFINE_PACKER(protoent, PACK_STRING(p_name), PACK_ARRAY(p_aliases, 0))
DEFINE_PACKER(servent, PACK_STRING(s_name), PACK_STRING(s_proto), PACK_ARRAY(s_aliases, 0))

static uint64_t store_in_block(struct pack_buffer buffer, uint64_t *block) {
  return buffer.size ? reallocate_and_store_block(&buffer, block) : 0;
}

// Stores the packed entry in the program's buffer, and a copy of its first `entry_size` bytes at `entry_address`.
static int store_in_buffer(struct pack_buffer buffer, size_t entry_size, uint64_t entry_address,
                           uint64_t buffer_address, size_t size, uint64_t *result) {
  uint64_t address = __builtin_align_up(buffer_address, sizeof(uint64_t));
  if (!buffer.size) return 0;
  if (address - buffer_address + buffer.size > size) {
    store_packed_block(&buffer, 0);
    return errno = ERANGE;
  }
  store_packed_block(&buffer, address);
  write_remote_bytes(entry_address, read_remote_bytes(address, entry_size), entry_size);
  *result = entry_address;
  return 0;
}

// Define serve_NAME, and for DEFINE_LOOKUPS serve_NAME_r. The trailing arguments are the parameters of NAME.
#define DEFINE_LOOKUP(tag, name, arguments, ...)                                                             \
  uint64_t serve_##name(__VA_ARGS__) {                                                                       \
    static uint64_t block;                                                                                   \
    return store_in_block(pack_##tag(name arguments), &block);                                               \
  }
#define DEFINE_LOOKUPS(tag, name, arguments, ...)                                                            \
  DEFINE_LOOKUP(tag, name, arguments, __VA_ARGS__)                                                           \
  int serve_##name##_r(__VA_ARGS__, uint64_t entry_address, uint64_t buffer_address, size_t size,            \
                       uint64_t *result) {                                                                   \
    return store_in_buffer(pack_##tag(name arguments), sizeof(struct tag), entry_address, buffer_address,    \
                           size, result);                                                                    \
  }
DEFINE_LOOKUPS(passwd, getpwnam, (name), const char *name)
DEFINE_LOOKUPS(passwd, getpwuid, (id), uid_t id)
DEFINE_LOOKUP(passwd, getpwent, (), void)
DEFINE_LOOKUP(passwd, fgetpwent, (file), FILE *file)
DEFINE_LOOKUPS(group, getgrnam, (name), const char *name)
DEFINE_LOOKUPS(group, getgrgid, (id), gid_t id)
DEFINE_LOOKUP(group, getgrent, (), void)
DEFINE_LOOKUP(group, fgetgrent, (file), FILE *file)
DEFINE_LOOKUPS(mntent, getmntent, (file), FILE *file)
DEFINE_LOOKUP(hostent, gethostent, (), void)
DEFINE_LOOKUP(netent, getnetbyname, (name), const char *name)
DEFINE_LOOKUP(netent, getnetbyaddr, (network, family), uint32_t network, int family)
DEFINE_LOOKUP(netent, getnetent, (), void)
DEFINE_LOOKUPS(protoent, getprotobyname, (name), const char *name)
DEFINE_LOOKUPS(protoent, getprotobynumber, (number), int number)
DEFINE_LOOKUP(protoent, getprotoent, (), void)
DEFINE_LOOKUPS(servent, getservbyname, (name, protocol), const char *name, const char *protocol)
DEFINE_LOOKUPS(servent, getservbyport, (port, protocol), int port, const char *protocol)
DEFINE_LOOKUP(servent, getservent, (), void)

uint64_t serve_gethostbyname(const char *name, int *error) {
  static uint64_t block;
  const struct hostent *entry = MAY_BLOCK(gethostbyname(name));
  *error = h_errno;
  return store_in_block(pack_hostent(entry), &block);
}

// A lookup may block, so it uses the reentrant function. If `entry_address` is zero, the result is in a block that
// the next call overwrites.
int serve_find_host(struct host_query *query, uint64_t entry_address, uint64_t buffer_address, size_t size,
                    uint64_t *result) {
  static uint64_t block;
  const void *key = query->is_name ? read_remote_string((uint64_t)query->key)
                                   : read_remote_bytes((uint64_t)query->key, query->key_size);
  struct hostent storage, *entry = nullptr;
  int error = ERANGE;
  for (size_t capacity = 1 << 12; error == ERANGE; capacity *= 2) {
    char *strings = allocate_scratch(capacity);
    error = MAY_BLOCK(query->is_name ? gethostbyname2_r(key, query->family, &storage, strings, capacity,
                                                        &entry, &query->error)
                                     : gethostbyaddr_r(key, query->key_size, query->family, &storage, strings,
                                                       capacity, &entry, &query->error));
  }
  if (!entry) return error;
  query->error = NETDB_INTERNAL;
  if (entry_address)
    return store_in_buffer(pack_hostent(entry), sizeof *entry, entry_address, buffer_address, size, result);
  *result = store_in_block(pack_hostent(entry), &block);
  return 0;
}

uint64_t serve_if_nameindex(void) {
  struct if_nameindex *list = if_nameindex();
  if (!list) return 0;
  size_t count = 0;
  while (list[count].if_index) count++;
  struct pack_buffer packed = {}, *buffer = &packed;
  size_t offset = pack_bytes(buffer, list, (count + 1) * sizeof *list);
  for (const struct if_nameindex *entry = list; entry->if_index; entry++, offset += sizeof *entry)
    PACK_STRING(if_name);
  if_freenameindex(list);
  return store_in_block(packed, &(uint64_t){});
}

static size_t get_address_size(const struct sockaddr *address) {
  return !address                          ? 0
         : address->sa_family == AF_INET6  ? sizeof(struct sockaddr_in6)
         : address->sa_family == AF_PACKET ? sizeof(struct sockaddr_ll)
                                           : sizeof *address;
}

int serve_getifaddrs(uint64_t *result) {
#define PACK_ADDRESS(field)                                                                                  \
  pack_field(buffer, FIELD_OFFSET(field), entry->field, get_address_size(entry->field))
  struct ifaddrs *list;
  if (getifaddrs(&list)) return -1;
  if (!list) return 0;
  struct pack_buffer packed = {}, *buffer = &packed;
  size_t offset = pack_bytes(buffer, list, sizeof *list);
  for (const struct ifaddrs *entry = list; entry; entry = entry->ifa_next) {
    PACK_STRING(ifa_name);
    PACK_ADDRESS(ifa_addr);
    PACK_ADDRESS(ifa_netmask);
    PACK_ADDRESS(ifa_broadaddr);
    pack_field(buffer, FIELD_OFFSET(ifa_data), entry->ifa_data, sizeof(struct rtnl_link_stats));
    offset = pack_field(buffer, FIELD_OFFSET(ifa_next), entry->ifa_next, sizeof *entry);
  }
  freeifaddrs(list);
  return store_in_block(packed, result) ? 0 : (errno = ENOMEM, -1);
}
