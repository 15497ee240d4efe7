// Gathers a send's payload and hands it to its unit. The gateway and the thread spawner are here.

#include <algorithm>
#include <variant>

#include "compiler_core/targets/intel/simulator/data_port.h"

namespace kiln::intel::simulator {
namespace {

constexpr unsigned kMaxPayload = 15 + 31;

std::span<RegisterWords> registers_at(RunningThread& thread, const Operand& operand,
                                      unsigned count) {
  if (count == 0) return {};
  if (!operand.is_general() || operand.number + count > kRegisterCount) {
    internal_error("a part of its message lies outside the general registers");
  }
  return thread.registers().subspan(operand.number, count);
}

void signal_barrier(RunningThread& thread, const SentMessage& sent) {
  constexpr uint32_t kHasCount = 1U << 15;
  require_lengths(sent, 1, 0);
  if (!thread.launch().is_in_workgroup) internal_error("the thread has no barrier");
  const uint32_t word = sent.payload[0][2];
  const bool is_gen12 = thread.generation() == Generation::kGen12;
  if ((word >> 24 & (is_gen12 ? 0x7fU : 0xfU)) != kBarrierNumber) {
    internal_error("it signals a barrier that is not the thread's");
  }
  const uint32_t count = (word & (kHasCount - 1)) >> (is_gen12 ? 8 : 9);
  if ((word & kHasCount) != 0 && count != thread.workgroup().thread_count) {
    internal_error("it gives the barrier a wrong count of threads");
  }
  thread.signal_barrier();
}

void return_to_spawner(const RunningThread& thread, const SentMessage& sent) {
  require_lengths(sent, 1, 0);
  if (!sent.send.end_of_thread) internal_error("it frees a thread that goes on running");
  // These name what the thread was given.
  for (const size_t dword : {0, 5}) {
    if (sent.payload[0][dword] != thread.header()[dword]) internal_error("its payload is not r0");
  }
}

void check_end(const SentMessage& sent) {
  const Send& send = sent.send;
  if (!sent.response.empty()) internal_error("a thread's last message may have no response");
  if (send.function != SharedFunction::kThreadSpawner && send.function != SharedFunction::kUrb &&
      send.function != SharedFunction::kRenderCache) {
    internal_error("its unit cannot end a thread");
  }
}

}  // namespace

void run_send(RunningThread& thread, const Step& step, uint32_t enabled) {
  const Instruction& instruction = step.instruction;
  if (enabled == 0 && !instruction.send.end_of_thread) return;
  const Send send = thread.send_of(instruction);
  const std::optional<Message> message =
      step.is_indirect ? parse_message(send, thread.generation()) : step.message;
  if (!message) internal_error("its descriptor is not one of a known message");

  std::array<RegisterWords, kMaxPayload> payload;
  const std::span first = registers_at(thread, instruction.sources[0], send.first_length());
  const std::span second = registers_at(thread, instruction.sources[1], send.second_length());
  std::ranges::copy(second, std::ranges::copy(first, payload.begin()).out);
  const SentMessage sent = {
      .send = send,
      .message = *message,
      .exec_size = instruction.channels,
      .first_channel = instruction.channel_offset,
      .enabled = exec::LaneSet(enabled),
      .payload = std::span(payload).first(first.size() + second.size()),
      .response = registers_at(thread, instruction.destination, send.response_length())};
  if (first.empty()) internal_error("it has no payload");
  if (send.end_of_thread) check_end(sent);

  if (std::holds_alternative<Barrier>(*message)) {
    signal_barrier(thread, sent);
  } else if (std::holds_alternative<EndThread>(*message)) {
    return_to_spawner(thread, sent);
  } else if (!serve_in_data_port(thread, sent)) {
    if (thread.launch().functions == nullptr) internal_error("the thread has no such unit");
    thread.launch().functions->receive(sent);
  }
  if (send.end_of_thread) thread.end();
}

}  // namespace kiln::intel::simulator
