#include "wrapper/launcher/warm_protocol.h"

#include "wrapper/common/settings.h"
#include "wrapper/launcher/device.h"

#include <stdio.h>
#include <stdlib.h>

unsigned get_max_batch_size(const struct device *device) {
  unsigned setting = get_count_setting(SETTING_BATCH_SIZE);
  return !device->enable_concurrent_programs   ? 1
         : setting && setting < MAX_BATCH_SIZE ? setting
                                               : MAX_BATCH_SIZE;
}

void read_visible_devices(const struct device *device, char buffer[static VISIBLE_DEVICES_BYTES]) {
  const char *value = device->visibility_variable ? getenv(device->visibility_variable) : nullptr;
  snprintf(buffer, VISIBLE_DEVICES_BYTES, "%s%s", value ? "=" : "", value ? value : "");
}
