// This file carries a flowgraph's streams across lock() and unlock().
//
// unlock() zeroes the indices and item counts of every buffer, and clears its tags. That drops what
// has not been read, and more on one stream than on another, so that predictions would slip against
// the truth. The items themselves are still in memory, however. So the positions are saved before
// the reset, and everything is put back before any block works. Stock buffers are restored too,
// since a slip anywhere between the sources and a join is as bad.
//
// If the flowgraph was rewired, each input is matched to an input of the last run:
//
// - An input that kept its writer goes on where it was.
// - A block that was inserted into a connection starts where that connection's reader was.
// - A block that replaces another first delivers what the old one had written, and reads on from
//   where the old one was.
// - Any other new input starts with the slowest of its stream's removed readers, or else with the
//   slowest of all. The inputs of a new block that joins streams start at the same item number.
//
// A new stream is numbered on from its writer's input, because GNU Radio propagates tags by their
// item numbers.

#include "stream/resume.h"

#include "stream/block_lifecycle.h"
#include "stream/cuda_buffer.h"

#include <gnuradio/block_detail.h>
#include <gnuradio/buffer_double_mapped.h>
#include <gnuradio/buffer_reader.h>

#include <fmt/format.h>

#include <cstring>
#include <ranges>

namespace gr::qec::stream {
namespace {

/// A block's unique id, and the number of one of its inputs or outputs.
using port_id = std::pair<long, int>;

/// These name the protected fields that unlock() resets, since GNU Radio has no setters for them.
struct buffer_fields : gr::buffer {
    using gr::buffer::d_abs_write_offset;
    using gr::buffer::d_item_tags;
    using gr::buffer::d_write_index;
};
/// Names the protected fields that hold a reader's position.
struct reader_fields : gr::buffer_reader {
    using gr::buffer_reader::d_abs_read_offset;
    using gr::buffer_reader::d_read_index;
};

/// Where a reader stands in its stream.
struct read_position {
    /// The number of items that it has consumed.
    int64_t num_read = 0;
    /// The number of items that it is offered, including its history.
    int64_t num_available = 0;
};

/// An input at the end of the last run.
struct saved_input {
    /// The output that it was connected to.
    port_id writer;
    read_position position;
    /// Whether both ends of the connection were qec blocks.
    bool is_between_qec_blocks;
};

/// An output at the end of the last run.
struct saved_output {
    /// This keeps the items alive, even if their writer is destroyed. It is null once the buffer
    /// has been refilled for the new run.
    buffer_sptr buffer;
    int64_t num_written = 0;
    /// The number of items, up to the newest, that some reader was still offered.
    int64_t num_kept = 0;
    /// The first of those items, if the buffer is a stock one.
    const uint8_t* stock_items = nullptr;
    std::multimap<uint64_t, tag_t> tags;
    std::vector<port_id> readers;
};

/// The streams of the runs that a new run may continue.
struct saved_streams {
    /// The runs that were saved. Nearly always there is one.
    std::vector<std::weak_ptr<flowgraph_state>> runs;
    /// Each block's ports in its last run. unlock() keeps that object, and start() replaces it.
    std::map<long, std::weak_ptr<block_detail>> details;
    /// The blocks of runs whose unfinished work was told to give up.
    std::set<long> abandoned;
    std::map<port_id, saved_input> inputs;
    std::map<port_id, saved_output> outputs;
};

bool is_qec_block(const gr::block& block) { return block_lifecycle::of(block) != nullptr; }

bool is_gpu_block(const gr::block& block) {
    return is_qec_block(block) && block_lifecycle::of(block)->device() != nullptr;
}

/// Returns whether the items of this kind of buffer can be saved and restored.
bool is_restorable(const gr::buffer& buffer) {
    return dynamic_cast<const cuda_buffer*>(&buffer) != nullptr ||
           dynamic_cast<const gr::buffer_double_mapped*>(&buffer) != nullptr;
}

/// Saves the block's inputs, and the outputs that they read. `outputs` says whose each buffer is.
void save_inputs(gr::block& block,
                 const std::map<const gr::buffer*, std::pair<port_id, bool>>& outputs,
                 saved_streams& saved) {
    for (int port = 0; port < num_inputs(block); ++port) {
        const buffer_reader_sptr reader = block.detail()->input(port);
        const auto found = reader ? outputs.find(reader->buffer().get()) : outputs.end();
        if (found == outputs.end())
            continue;
        const auto [writer, is_qec_writer] = found->second;
        const buffer_sptr buffer = reader->buffer();
        const gr::thread::scoped_lock lock(*buffer->mutex());
        const auto* qec_buffer = dynamic_cast<const cuda_buffer*>(buffer.get());
        const read_position position{static_cast<int64_t>(reader->nitems_read()),
                                     qec_buffer != nullptr ? qec_buffer->num_unread(*reader)
                                                           : reader->items_available()};
        saved.inputs[{block.unique_id(), port}] = {writer, position,
                                                   is_qec_writer && is_qec_block(block)};
        saved_output& output = saved.outputs[writer];
        if (!output.buffer)
            output = {.buffer = buffer,
                      .num_written = static_cast<int64_t>(buffer->nitems_written()),
                      .tags = (*buffer).*&buffer_fields::d_item_tags};
        output.readers.emplace_back(block.unique_id(), port);
        if (position.num_available > output.num_kept) {
            output.num_kept = position.num_available;
            if (qec_buffer == nullptr)
                output.stock_items = static_cast<const uint8_t*>(reader->read_pointer());
        }
    }
}

/// Returns the newest `count` items of a saved output. Those before the ones that it kept are zero,
/// as a block's history is at the start.
std::vector<uint8_t> newest_items(const saved_output& output, int64_t count) {
    const size_t item_bytes = output.buffer->get_sizeof_item();
    const int64_t num_copied = std::min(count, output.num_kept);
    std::vector<uint8_t> items(count * item_bytes);
    if (num_copied == 0)
        return items;
    uint8_t* to = items.data() + (count - num_copied) * item_bytes;
    if (auto* qec_buffer = dynamic_cast<cuda_buffer*>(output.buffer.get()))
        qec_buffer->edge().read({output.num_written - num_copied, output.num_written}, to);
    else
        std::memcpy(to, output.stock_items + (output.num_kept - num_copied) * item_bytes,
                    num_copied * item_bytes);
    return items;
}

/// Matches the ports of a connected set of blocks to those of the last run, by the rules at the top
/// of this file, and then restores their streams.
class resumption {
public:
    /// Decides where every stream goes on. Throws std::runtime_error if one cannot.
    resumption(const std::set<block_sptr>& blocks, const saved_streams& saved) : d_saved(saved) {
        for (const block_sptr& block : blocks)
            add(block);
        for (const block_sptr& block : std::views::reverse(d_blocks))
            for (int port = 0; port < num_inputs(*block); ++port)
                match_input(*block, port);
        for (const block_sptr& block : d_blocks)
            place(*block);
    }

    /// Fills the buffers, and tells the qec blocks how they begin.
    void restore(flowgraph_state& run) {
        // All items are read before any is written, since one buffer may take over another's.
        std::map<port_id, std::vector<uint8_t>> items;
        for (const auto& [id, output] : d_outputs)
            items[id] = output.origin != nullptr
                            ? newest_items(*output.origin, output.num_kept)
                            : std::vector<uint8_t>(output.num_kept * output.item_bytes);
        for (const block_sptr& block : d_blocks)
            cuda_buffer::replace_stock_inputs(*block);
        for (const block_sptr& block : d_blocks) {
            for (int port = 0; port < num_outputs(*block); ++port)
                restore_output(*block, port, items.at({block->unique_id(), port}), run);
            if (block_lifecycle* lifecycle = block_lifecycle::of(*block))
                lifecycle->set_start({.has_resumed = is_survivor(block->unique_id()),
                                      .joins_midstream = d_midstream.contains(block->unique_id())});
        }
    }

private:
    /// Where an input of the new run starts to read.
    struct input_plan {
        port_id writer;
        /// The input of the last run that this one continues, or null.
        const saved_input* origin = nullptr;
        read_position position;
    };

    /// Where an output of the new run starts to write, and which inputs read it.
    struct output_plan {
        block_sptr writer;
        size_t item_bytes = 0;
        /// The output of the last run that this one continues, or null.
        const saved_output* origin = nullptr;
        int64_t num_written = 0;
        /// The largest number of items that a reader is offered at the start.
        int64_t num_kept = 0;
        std::vector<std::pair<block_sptr, int>> readers;
    };

    template <class Saved>
    static const Saved* find(const std::map<port_id, Saved>& ports, port_id id) {
        const auto found = ports.find(id);
        return found == ports.end() ? nullptr : &found->second;
    }

    bool is_survivor(long block) const { return d_saved.details.contains(block); }

    /// Appends a block to d_blocks after all that feed it, and gives its ports their own origins.
    void add(const block_sptr& block) {
        const long id = block->unique_id();
        if (!d_ids.insert(id).second)
            return;
        for (int port = 0; port < num_inputs(*block); ++port) {
            const buffer_sptr buffer = block->detail()->input(port)->buffer();
            add(buffer->link());
            const port_id writer{buffer->link()->unique_id(), port_of(*buffer->link(), *buffer)};
            d_inputs[{id, port}] = {writer, find(d_saved.inputs, {id, port})};
            d_outputs.at(writer).readers.emplace_back(block, port);
        }
        for (int port = 0; port < num_outputs(*block); ++port)
            d_outputs[{id, port}] = {block, block->detail()->output(port)->get_sizeof_item(),
                                     find(d_saved.outputs, {id, port})};
        d_blocks.push_back(block);
    }

    /// Returns the input of a new block through which `stream` reaches it, by way of new blocks
    /// alone, or null if there is none.
    input_plan* input_fed_by(const gr::block& block, port_id stream) {
        for (int port = 0; !is_survivor(block.unique_id()) && port < num_inputs(block); ++port) {
            input_plan& input = d_inputs.at({block.unique_id(), port});
            if (input.writer == stream || input_fed_by(*d_outputs.at(input.writer).writer, stream))
                return &input;
        }
        return nullptr;
    }

    /// Finds a way for an input to get the items that its origin had not read. Afterwards it has an
    /// origin only if it reads that origin's stream itself. The block's readers must have been
    /// matched.
    void match_input(gr::block& block, int port) {
        input_plan& input = d_inputs.at({block.unique_id(), port});
        if (input.origin == nullptr)
            return;
        const saved_input& origin = *input.origin;
        const saved_output& stream = d_saved.outputs.at(origin.writer);
        output_plan& output = d_outputs.at(input.writer);
        if (output.origin == &stream)
            return;
        input_plan* inserted = input_fed_by(*output.writer, origin.writer);
        if (inserted == nullptr && output.origin == nullptr && is_survivor(block.unique_id()) &&
            !is_survivor(input.writer.first) && stream.buffer) {
            output.origin = &stream;
            for (int index = 0; index < num_inputs(*output.writer); ++index)
                if (auto& replacing = d_inputs.at({input.writer.first, index}); !replacing.origin)
                    replacing.origin = find(d_saved.inputs, {origin.writer.first, index});
            return;
        }
        input.origin = nullptr;
        if (inserted != nullptr &&
            (inserted->origin == nullptr ||
             inserted->origin->position.num_read == origin.position.num_read)) {
            inserted->origin = &origin;
            return;
        }
        const int64_t num_lost = stream.num_written - origin.position.num_read;
        if (num_lost > 0 && (origin.is_between_qec_blocks || feeds_a_join(block)))
            throw std::runtime_error(
                fmt::format("unlock() would lose {} items on their way to input {} of {}: rewire "
                            "one block at a time, or stop() and wait() before rewiring",
                            num_lost, port, block.alias()));
    }

    /// Returns whether the block, or one downstream, has several inputs, which could slip.
    bool feeds_a_join(const gr::block& block) const {
        for (int port = 0; port < num_outputs(block); ++port)
            for (const auto& [reader, input] : d_outputs.at({block.unique_id(), port}).readers)
                if (feeds_a_join(*reader))
                    return true;
        return num_inputs(block) > 1;
    }

    /// Returns the item at which a reader without an origin starts on this output.
    int64_t first_item_of(const output_plan& output) const {
        if (output.origin == nullptr)
            return output.num_written;
        // The pairs sort the removed readers first, and then the slowest.
        std::set<std::pair<bool, int64_t>> readers;
        for (const port_id& reader : output.origin->readers)
            readers.emplace(d_ids.contains(reader.first),
                            d_saved.inputs.at(reader).position.num_read);
        return readers.begin()->second;
    }

    /// Moves the inputs of a new block that reads them in step up to the same item. An input whose
    /// stream has only just begun has no item to agree on.
    void align_inputs(gr::block& block) {
        int64_t first = 0;
        for (int port = 0; port < num_inputs(block); ++port)
            first = std::max(first, d_inputs.at({block.unique_id(), port}).position.num_read);
        for (int port = 0; port < num_inputs(block); ++port) {
            input_plan& input = d_inputs.at({block.unique_id(), port});
            const int64_t num_written = d_outputs.at(input.writer).num_written;
            const int64_t num_skipped = first - input.position.num_read;
            if (first <= num_written)
                input.position = {first, input.position.num_available - num_skipped};
            else if (num_written > 0 && is_qec_block(block))
                throw std::runtime_error(fmt::format(
                    "unlock() cannot start {} with its inputs in step, since input {} is {} items "
                    "behind: stop() and wait() before rewiring",
                    block.alias(), port, first - num_written));
        }
    }

    /// Decides where the block's inputs and outputs start. Its writers must have been placed.
    void place(gr::block& block) {
        const long id = block.unique_id();
        bool is_rewired = !is_survivor(id);
        bool has_begun = false;
        for (int port = 0; port < num_inputs(block); ++port) {
            input_plan& input = d_inputs.at({id, port});
            const output_plan& output = d_outputs.at(input.writer);
            const int64_t first =
                input.origin != nullptr ? input.origin->position.num_read : first_item_of(output);
            const bool is_own_origin = input.origin != nullptr && is_survivor(id);
            input.position =
                is_own_origin
                    ? input.origin->position
                    : read_position{first, output.num_written - first + block.history() - 1};
            is_rewired |= !is_own_origin || d_rewired.contains(input.writer.first);
            has_begun |= output.num_written > 0;
        }
        if (!is_survivor(id) && block.fixed_rate())
            align_inputs(block);
        if (is_rewired)
            d_rewired.insert(id);
        if (is_rewired && has_begun)
            d_midstream.insert(id);

        for (int port = 0; port < num_inputs(block); ++port)
            reserve_items(block, port);
        const int64_t num_read = num_inputs(block) > 0 ? d_inputs.at({id, 0}).position.num_read : 0;
        for (int port = 0; port < num_outputs(block); ++port) {
            output_plan& output = d_outputs.at({id, port});
            output.num_written =
                output.origin != nullptr
                    ? output.origin->num_written
                    : static_cast<int64_t>(static_cast<__int128_t>(num_read) *
                                           block.relative_rate_i() / block.relative_rate_d());
        }
    }

    /// Makes an input's stream keep the items that it is offered. Throws if its buffer cannot.
    void reserve_items(gr::block& block, int port) {
        const input_plan& input = d_inputs.at({block.unique_id(), port});
        output_plan& output = d_outputs.at(input.writer);
        output.num_kept = std::max(output.num_kept, input.position.num_available);
        const gr::buffer& buffer = *block.detail()->input(port)->buffer();
        // restore() replaces a stock buffer that a GPU block reads.
        const bool can_grow = dynamic_cast<const cuda_buffer*>(&buffer) != nullptr ||
                              std::ranges::any_of(output.readers, [](const auto& reader) {
                                  return is_gpu_block(*reader.first);
                              });
        const bool can_copy = is_restorable(buffer) &&
                              (output.origin == nullptr || is_restorable(*output.origin->buffer));
        if (can_copy ? !can_grow && output.num_kept >= buffer.bufsize()
                     : output.num_written > input.position.num_read)
            throw std::runtime_error(
                fmt::format("unlock() would lose {} items on their way to input {} of {}, whose "
                            "buffer cannot take them back",
                            output.num_written - input.position.num_read, port, block.alias()));
    }

    /// Puts `items` into an output's buffer as its newest, and moves its readers to their starts.
    void restore_output(gr::block& block, int port, const std::vector<uint8_t>& items,
                        flowgraph_state& run) const {
        const output_plan& output = d_outputs.at({block.unique_id(), port});
        gr::buffer& buffer = *block.detail()->output(port);
        if (!is_restorable(buffer))
            return;
        unsigned& write_index = buffer.*&buffer_fields::d_write_index;
        auto* qec_buffer = dynamic_cast<cuda_buffer*>(&buffer);
        if (qec_buffer != nullptr) {
            qec_buffer->resume(run.shared_from_this(), output.num_written, items);
            write_index = cuda_buffer::index_of(output.num_written);
        } else {
            std::ranges::copy(items, static_cast<uint8_t*>(buffer.write_pointer()));
            write_index = output.num_kept;
        }
        buffer.*& buffer_fields::d_abs_write_offset = output.num_written;
        if (output.origin != nullptr)
            buffer.*& buffer_fields::d_item_tags = output.origin->tags;
        for (const auto& [reading_block, input] : output.readers) {
            const auto [num_read, num_available] =
                d_inputs.at({reading_block->unique_id(), input}).position;
            gr::buffer_reader& reader = *reading_block->detail()->input(input);
            reader.*& reader_fields::d_abs_read_offset = num_read;
            reader.*& reader_fields::d_read_index =
                qec_buffer != nullptr ? cuda_buffer::index_of(output.num_written - num_available)
                                      : output.num_kept - num_available;
        }
    }

    const saved_streams& d_saved;
    /// Each block comes after all that feed it.
    std::vector<block_sptr> d_blocks;
    /// The unique ids of d_blocks.
    std::set<long> d_ids;
    std::map<port_id, input_plan> d_inputs;
    std::map<port_id, output_plan> d_outputs;
    /// The blocks that are new, or have something new or rewired upstream.
    std::set<long> d_rewired;
    /// Those of d_rewired that read a stream which has already carried items.
    std::set<long> d_midstream;
};

} // namespace

void save_streams(flowgraph_state& last_run, flowgraph_state& next_run) {
    saved_streams& saved = *next_run.get_or_create<saved_streams>();
    const auto is_last_run = [&](const auto& run) { return run.lock().get() == &last_run; };
    if (last_run.is_superseded() || std::ranges::any_of(saved.runs, is_last_run))
        return;
    saved.runs.push_back(last_run.weak_from_this());
    // This frees the streams of blocks that the last unlock() removed.
    *last_run.get_or_create<saved_streams>() = {};
    // The caller is given a failed run's error anyway, and its items may never have been written.
    if (last_run.has_failed())
        return;

    const std::vector<block_sptr> blocks = last_run.blocks();
    std::map<const gr::buffer*, std::pair<port_id, bool>> outputs;
    for (const block_sptr& block : blocks)
        for (int port = 0; port < num_outputs(*block); ++port)
            outputs[block->detail()->output(port).get()] = {{block->unique_id(), port},
                                                            is_qec_block(*block)};
    for (const block_sptr& block : blocks) {
        saved.details[block->unique_id()] = block->detail();
        if (last_run.is_abandoned())
            saved.abandoned.insert(block->unique_id());
        save_inputs(*block, outputs, saved);
    }
}

void resume_streams(const std::set<block_sptr>& blocks, flowgraph_state& run) {
    saved_streams& saved = *run.get_or_create<saved_streams>();
    for (const std::weak_ptr<flowgraph_state>& weak_run : std::exchange(saved.runs, {}))
        if (const std::shared_ptr<flowgraph_state> last_run = weak_run.lock())
            last_run->supersede();

    std::set<long> survivors;
    for (const block_sptr& block : blocks) {
        const auto found = saved.details.find(block->unique_id());
        if (found == saved.details.end())
            continue;
        if (found->second.lock() != block->detail()) {
            saved = {}; // The run was started by start(), which begins every stream anew.
            return;
        }
        survivors.insert(block->unique_id());
    }
    if (survivors.empty())
        return;

    try {
        if (saved.abandoned.contains(*survivors.begin()))
            throw std::runtime_error(
                "lock() gave up on work that had not finished after a second, so unlock() would "
                "lose its items: stop() and wait() instead, or lock() when the flowgraph is idle");
        resumption(blocks, saved).restore(run);
    } catch (...) {
        saved = {};
        throw;
    }
    // The buffers in use now refer to the run, which therefore must not keep them.
    for (const block_sptr& block : blocks)
        for (int port = 0; port < num_outputs(*block); ++port)
            if (const auto output = saved.outputs.find({block->unique_id(), port});
                output != saved.outputs.end() &&
                output->second.buffer == block->detail()->output(port))
                output->second.buffer = nullptr;
}

} // namespace gr::qec::stream
