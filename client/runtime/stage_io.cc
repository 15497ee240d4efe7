#include "client/runtime/stage_io.h"

#include <algorithm>
#include <string>

#include "compiler_core/support/refusal.h"

namespace kiln::runtime {

using exec::CpuLayout;

StageIo::StageIo(const exec::CpuProgramInfo& info, const exec::Job& job, exec::Attributes& outputs)
    : batch_size_(info.layout == CpuLayout::kPatch ? 1 : info.lanes),
      lane_step_(info.layout == CpuLayout::kAos ? 4 : 1) {
  const exec::Interface& interface = info.interface;
  const exec::Launch& launch = interface.launch;
  const exec::IoWords in(interface.inputs);
  const exec::IoWords out(interface.outputs);
  input_words_ = in.total(launch.input_vertices) * batch_size_;
  output_words_ = out.total(launch.output_vertices) * batch_size_;

  for (const exec::IoRow& row : interface.inputs) {
    const auto given = job.inputs.find({row.slot, row.per_vertex});
    if (given == job.inputs.end()) continue;
    const uint32_t vertices = row.per_vertex ? job.input_vertices : 1;
    if (given->second.size() != size_t{job.items} * vertices) {
      refuse_invalid("an input has " + std::to_string(given->second.size()) +
                     " values, and the job needs " + std::to_string(size_t{job.items} * vertices));
    }
    if (given->second.empty()) continue;
    add_strands(row, in, given->second.front().data(), vertices,
                row.per_vertex ? std::min(vertices, launch.input_vertices) : 1, inputs_);
  }
  for (const exec::IoRow& row : interface.outputs) {
    const uint32_t vertices = row.per_vertex ? launch.output_vertices : 1;
    auto& values = outputs[{row.slot, row.per_vertex}];
    values.resize(size_t{job.items} * vertices);
    if (!values.empty()) add_strands(row, out, values.front().data(), vertices, vertices, outputs_);
  }
}

template <typename Word>
void StageIo::add_strands(const exec::IoRow& row, const exec::IoWords& words, Word* attribute,
                          uint32_t vertices, uint32_t vertices_used,
                          std::vector<Strand<Word>>& strands) const {
  for (size_t vertex = 0; vertex < vertices_used; ++vertex) {
    for (size_t i = 0; i < row.words; ++i) {
      const size_t word =
          row.offset + i + (row.per_vertex ? words.plain + vertex * words.per_vertex : 0);
      strands.push_back({attribute + 4 * vertex + row.first_word + i, size_t{4} * vertices,
                         word / lane_step_ * lane_step_ * batch_size_ + word % lane_step_});
    }
  }
}

void StageIo::read_items(size_t first, uint32_t count, uint32_t* inputs) const {
  for (const auto [attribute, step, place] : inputs_) {
    for (size_t lane = 0; lane < count; ++lane)
      inputs[place + lane * lane_step_] = attribute[(first + lane) * step];
  }
}

void StageIo::write_items(size_t first, uint32_t count, const uint32_t* outputs) const {
  for (const auto [attribute, step, place] : outputs_) {
    for (size_t lane = 0; lane < count; ++lane)
      attribute[(first + lane) * step] = outputs[place + lane * lane_step_];
  }
}

}  // namespace kiln::runtime
