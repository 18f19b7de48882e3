// Binds the mesh classes that qec/_mesh.py wraps. None of this is public.

#include "block_class.h"
#include "interpreter_guard.h"
#include "interruption.h"

#include <gnuradio/qec/gpu/mesh.h>
#include <pybind11/numpy.h>

namespace gr::qec::bindings {
namespace {

/// Whether this is the thread of a mesh's host member, and has run Python. Such a thread must never
/// wait for a mesh, since it may be waiting for itself.
thread_local bool is_member_thread = false;

/// The deleter of a mesh. The destructor waits for the mesh's work, so it runs on another thread.
/// This waits for that thread until Ctrl-C, unless the work itself dropped the last reference or
/// Python is exiting.
void destroy_mesh(const gpu::mesh* unused) {
    const std::future<void> destroyed = start_detached([unused] { delete unused; });
    if (is_member_thread || interpreter_guard::is_closed())
        return;
    try {
        await_interruptibly(destroyed);
    } catch (const py::error_already_set& error) {
        raise_later(error);
    }
}

/// Enqueues a Python function on one host member. An exception that it raises becomes the queue's
/// error.
void run_on_host_member(gpu::mesh_queue& queue, size_t member, const py::function& work) {
    const std::shared_ptr<py::function> shared_work(
        new py::function(work), [](py::function* unused) {
            // A function that was skipped after an error is released on its member's thread too.
            const bool was_member_thread = std::exchange(is_member_thread, true);
            interpreter_guard::enter([unused](auto&) { delete unused; });
            is_member_thread = was_member_thread;
        });
    const auto task = [shared_work, member] {
        interpreter_guard::enter([&](auto&) {
            try {
                (*shared_work)();
            } catch (const py::error_already_set& error) {
                throw std::runtime_error("the work on member " + std::to_string(member) +
                                         " failed: " + error.what());
            }
        });
    };
    queue.run(
        [&](gpu::queue& on, size_t) {
            on.run([] { is_member_thread = true; });
            on.run(task);
        },
        {member, member + 1});
}

using byte_array = py::array_t<uint8_t, py::array::c_style>;
/// The index of the first member, and the index after the last.
using member_range = std::pair<size_t, size_t>;

void bind_mesh_queue(py::module_& module) {
    using gpu::mesh_queue;
    py::class_<mesh_queue>(module, "mesh_queue")
        .def(
            "write",
            [](mesh_queue& self, const gpu::mesh_buffer& to, const byte_array& data,
               bool is_sharded, member_range members) {
                const std::span<const uint8_t> bytes(data.data(), data.size());
                const py::gil_scoped_release release;
                self.write(to, bytes, is_sharded ? gpu::layout::sharded : gpu::layout::replicated,
                           {members.first, members.second});
            },
            "to"_a, "data"_a, "is_sharded"_a, "members"_a)
        .def(
            "read",
            [](mesh_queue& self, const gpu::mesh_buffer& from, member_range members) {
                return self.read(from, {members.first, members.second});
            },
            releases_gil(), "source"_a, "members"_a)
        .def(
            "record",
            [](mesh_queue& self, bool for_host, member_range members) {
                using enum gpu::event_scope;
                return self.record(for_host ? queues_and_host : queues_only,
                                   {members.first, members.second});
            },
            "for_host"_a, "members"_a)
        .def(
            "wait",
            [](mesh_queue& self, const gpu::mesh_event& before, member_range members) {
                self.wait(before, {members.first, members.second});
            },
            releases_gil(), "event"_a, "members"_a)
        .def("finish", &mesh_queue::finish, releases_gil())
        .def("run_on_host", &run_on_host_member, "member"_a, "work"_a)
        .def(
            "stream_address",
            [](mesh_queue& self, size_t member) {
                const void* stream = nullptr;
                self.run([&](gpu::queue& on, size_t) { stream = on.stream(); },
                         {member, member + 1});
                return reinterpret_cast<uintptr_t>(stream);
            },
            "member"_a);
}

} // namespace

void bind_mesh(py::module_& module) {
    module.def("is_member_thread", [] { return is_member_thread; });
    py::class_<gpu::mesh_event>(module, "mesh_event")
        .def(
            "wait_for",
            [](const gpu::mesh_event& self, int64_t microseconds) {
                return self.wait_for(std::chrono::microseconds(microseconds));
            },
            releases_gil(), "microseconds"_a);
    py::class_<gpu::mesh_buffer>(module, "mesh_buffer")
        .def(
            "address",
            [](const gpu::mesh_buffer& self, size_t member) {
                return reinterpret_cast<uintptr_t>(self.address(member));
            },
            "member"_a)
        .def(
            "host_view",
            [](const py::object& self, size_t member) {
                const auto& buffer = self.cast<const gpu::mesh_buffer&>();
                return byte_array(static_cast<ssize_t>(buffer.shard_bytes()),
                                  buffer.address(member), self);
            },
            "member"_a);
    py::class_<gpu::mesh_reading>(module, "mesh_reading")
        .def("landed", &gpu::mesh_reading::landed)
        .def("get", [](const gpu::mesh_reading& self) {
            const std::span<const uint8_t> bytes = without_gil([&] { return self.get(); });
            return byte_array(std::ssize(bytes), bytes.data());
        });
    bind_mesh_queue(module);
    py::class_<gpu::mesh, std::shared_ptr<gpu::mesh>>(module, "open_mesh")
        .def(py::init([](const std::string& members, size_t num_queues) {
                 return std::shared_ptr<gpu::mesh>(
                     new gpu::mesh(members, {num_queues, check_signals}), destroy_mesh);
             }),
             "members"_a, "num_queues"_a)
        .def("name", &gpu::mesh::name)
        .def(
            "queue",
            [](const gpu::mesh& self, uint32_t index) { return &self.queue(gpu::queue_id{index}); },
            py::return_value_policy::reference_internal, "index"_a)
        .def("allocate", &gpu::mesh::allocate, releases_gil(), "shard_bytes"_a);
}

} // namespace gr::qec::bindings
