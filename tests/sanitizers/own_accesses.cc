// Makes ThreadSanitizer watch Kiln's own copies and deletions, and not its libraries'.
//
// Debian's gRPC, Abseil and RocksDB order their threads with atomics that the sanitizer cannot see,
// so what they copy or free looks like a race. `ignore_interceptors_accesses` stops that, but it
// also hides Kiln's strings and containers. So the linker sends Kiln's calls, and no others, here.

#include <cstddef>

namespace kiln::test {

using std::size_t;

void note_read(const void* bytes, size_t size) asm("__tsan_read_range");
void note_write(void* bytes, size_t size) asm("__tsan_write_range");

void* plain_copy(void* to, const void* from, size_t size) asm("__real___tsan_memcpy");
void* watched_copy(void* to, const void* from, size_t size) asm("__wrap___tsan_memcpy");
void* watched_copy(void* to, const void* from, size_t size) {
  note_read(from, size);
  note_write(to, size);
  return plain_copy(to, from, size);
}

void* plain_move(void* to, const void* from, size_t size) asm("__real___tsan_memmove");
void* watched_move(void* to, const void* from, size_t size) asm("__wrap___tsan_memmove");
void* watched_move(void* to, const void* from, size_t size) {
  note_read(from, size);
  note_write(to, size);
  return plain_move(to, from, size);
}

void* plain_fill(void* to, int byte, size_t size) asm("__real___tsan_memset");
void* watched_fill(void* to, int byte, size_t size) asm("__wrap___tsan_memset");
void* watched_fill(void* to, int byte, size_t size) {
  note_write(to, size);
  return plain_fill(to, byte, size);
}

int plain_compare(const void* a, const void* b, size_t size) asm("__real_memcmp");
int watched_compare(const void* a, const void* b, size_t size) asm("__wrap_memcmp");
int watched_compare(const void* a, const void* b, size_t size) {
  note_read(a, size);
  note_read(b, size);
  return plain_compare(a, b, size);
}

// The operator that is told the size, which `delete` and std::allocator both call.
void plain_delete(void* block, size_t size) asm("__real__ZdlPvm");
void watched_delete(void* block, size_t size) asm("__wrap__ZdlPvm");
void watched_delete(void* block, size_t size) {
  if (block != nullptr) note_write(block, size);
  plain_delete(block, size);
}

}  // namespace kiln::test
