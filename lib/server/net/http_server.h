// A small HTTP server for the pages that a monitoring system fetches.

#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

namespace gr::qec::server {

/// The answer to a GET.
struct page {
    unsigned status = 200;
    std::string body;
    const char* content_type = "text/plain; charset=utf-8";
};

/// Answers GET and HEAD requests on one thread of its own. A client that is slow, silent or
/// malformed holds up no other, and is disconnected after a few seconds.
class http_server {
public:
    /// Listens on an IPv4 or IPv6 address, where port 0 means a free one. Requests wait until
    /// serve() is called. Throws std::invalid_argument if it cannot listen there.
    http_server(const std::string& address, uint16_t port);
    ~http_server();

    uint16_t port() const;
    /// Starts the thread, which calls `page_at` with each request's path.
    void serve(std::function<page(std::string_view path)> page_at);
    /// Ends the thread. The destructor does that too.
    void stop();

private:
    class impl;
    std::unique_ptr<impl> d_impl;
};

} // namespace gr::qec::server
