// Replaces operator new, for a program in which only one thread runs at a time. A compile makes
// thousands of small objects, most of them in SPIRV-Tools and LLVM, and malloc would take an eighth
// of its time.
//
// Small blocks are cut one after another from a page of a fixed pool, and a page is used again once
// all its blocks are free. All else goes to malloc, as does everything while no page is free. So a
// process keeps at most the pool's size more than it otherwise would, and runs out in the same way.

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <new>

namespace {

constexpr size_t kAlignment = __STDCPP_DEFAULT_NEW_ALIGNMENT__;
constexpr size_t kPageBytes = size_t{32} << 10;
constexpr size_t kPages = 512;
constexpr size_t kLargestSmall = kPageBytes / 4;

class Pool {
 public:
  // Null if there is no room.
  void* take(size_t bytes) {
    if (bytes > left_ && !open_page()) return nullptr;
    ++holders_[open_];
    std::byte* block = &bytes_[((open_ + 1) * kPageBytes) - left_];
    left_ -= bytes;
    return block;
  }

  // Returns whether the block is the pool's.
  bool give_back(const void* block) {
    const uintptr_t offset =
        reinterpret_cast<uintptr_t>(block) - reinterpret_cast<uintptr_t>(bytes_.data());
    if (offset >= bytes_.size()) return false;
    release(offset / kPageBytes);
    return true;
  }

 private:
  void release(size_t page) {
    if (--holders_[page] == 0) free_pages_[free_count_++] = page;
  }

  // The page that was freed last is the likeliest to be in the cache.
  [[gnu::noinline]] bool open_page() {
    if (free_count_ == 0 && touched_ == kPages) return false;
    if (touched_ != 0) release(open_);
    open_ = free_count_ != 0 ? free_pages_[--free_count_] : touched_++;
    holders_[open_] = 1;
    left_ = kPageBytes;
    return true;
  }

  alignas(kAlignment) std::array<std::byte, kPages * kPageBytes> bytes_{};
  // A page's blocks, and one more while it is the open one.
  std::array<uint16_t, kPages> holders_{};
  std::array<uint16_t, kPages> free_pages_{};
  size_t free_count_ = 0;
  size_t touched_ = 0;
  size_t open_ = 0;
  size_t left_ = 0;
};

constinit Pool pool;

[[gnu::noinline]] void* take_from_malloc(size_t bytes) {
  while (true) {
    if (void* block = std::malloc(bytes)) return block;
    const std::new_handler handler = std::get_new_handler();
    if (handler == nullptr) throw std::bad_alloc();
    handler();
  }
}

}  // namespace

void* operator new(size_t bytes) {
  if (bytes == 0) bytes = 1;
  void* block =
      bytes <= kLargestSmall ? pool.take((bytes + kAlignment - 1) & ~(kAlignment - 1)) : nullptr;
  return block != nullptr ? block : take_from_malloc(bytes);
}

void operator delete(void* block) noexcept {
  if (!pool.give_back(block)) std::free(block);
}

// The library's own forms would only call those above, and more slowly.
void operator delete(void* block, size_t) noexcept { operator delete(block); }
void* operator new[](size_t bytes) { return operator new(bytes); }
void operator delete[](void* block) noexcept { operator delete(block); }
void operator delete[](void* block, size_t) noexcept { operator delete(block); }
