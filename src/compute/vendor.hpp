#pragma once

#include <string>
#include <string_view>

#include "ringlet/compute/queue.hpp"

// What is particular to one maker's driver.

namespace ringlet::compute::detail {

bool is_pocl(const Device& device);

/// Mesa's driver for processors ends a work-item's loops after 65535 rounds in all, with no error.
bool cuts_loops_short(const Device& device);

/// Mesa's rusticl miscompiles structs that it has to pad itself.
bool mistakes_padding(const Device& device);

/// What a kernel's own arrays may take. Mesa's rusticl counts them twice.
std::size_t usable_local_memory(const Device& device);

/// Whether kernels may hold inline PTX for Volta or later, with warps of 32.
bool takes_ptx(const Device& device);

/// PoCL's buffers are the host's own memory, in small pages unless it is asked before their first
/// use. This asks, and may wait for the queue.
void prefer_huge_pages(const Queue& queue, const Buffer<std::byte>& buffer);

/// NVIDIA's compiler ignores #line. This turns its "<kernel>:N" into the label and line that the
/// `#line 1` and `#line 1 "label"` marks of `source` give.
std::string with_marked_lines(std::string log, std::string_view source);

}  // namespace ringlet::compute::detail
