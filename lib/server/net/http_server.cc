// Implements the HTTP server with Boost.Beast. Each connection serves one request, and is then
// closed.

#include "server/net/http_server.h"

// Boost 1.74's Asio uses std::exchange without including this.
#include <utility>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>
#include <fmt/format.h>

#include <list>
#include <thread>

namespace gr::qec::server {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;
using page_source = std::function<page(std::string_view)>;

/// One connection. The handlers of its pending operations keep it alive.
class http_session : public std::enable_shared_from_this<http_session> {
public:
    explicit http_session(tcp::socket socket)
        : d_socket(std::move(socket)),
          d_deadline(d_socket.get_executor(), std::chrono::seconds(5)) {}

    /// Starts to read the request, and closes the connection if it is still open after five
    /// seconds. `page_at` must outlive the session.
    void start(const page_source& page_at) {
        d_deadline.async_wait([weak = weak_from_this()](error_code) {
            if (const auto self = weak.lock())
                self->close();
        });
        http::async_read(d_socket, d_buffer, d_request,
                         [self = shared_from_this(), &page_at](error_code error, size_t) {
                             if (!error)
                                 self->answer(page_at);
                         });
    }

    void close() {
        error_code ignored;
        d_socket.close(ignored); // NOLINT(bugprone-unused-return-value): it is `ignored`
    }

private:
    /// Starts to send the response to the request that has been read. Only GET and HEAD get a page.
    void answer(const page_source& page_at) {
        const std::string_view target(d_request.target().data(), d_request.target().size());
        const bool is_head = d_request.method() == http::verb::head;
        page found = is_head || d_request.method() == http::verb::get
                         ? page_at(target.substr(0, target.find('?')))
                         : page{405, "only GET and HEAD are served\n"};
        d_response.version(d_request.version());
        d_response.result(found.status);
        d_response.set(http::field::allow, "GET, HEAD");
        d_response.set(http::field::content_type, found.content_type);
        d_response.keep_alive(false);
        d_response.content_length(found.body.size());
        if (!is_head)
            d_response.body() = std::move(found.body);
        http::async_write(d_socket, d_response, [self = shared_from_this()](error_code, size_t) {});
    }

    tcp::socket d_socket;
    asio::steady_timer d_deadline;
    boost::beast::flat_buffer d_buffer;
    http::request<http::empty_body> d_request;
    http::response<http::string_body> d_response;
};

/// The listening socket, and the thread that serves all connections.
class http_server::impl {
public:
    explicit impl(const tcp::endpoint& endpoint) : d_acceptor(d_context, endpoint) {}
    impl(const impl&) = delete;
    impl& operator=(const impl&) = delete;
    ~impl() { stop(); }

    uint16_t port() const { return d_acceptor.local_endpoint().port(); }

    void serve(page_source page_at) {
        d_page_at = std::move(page_at);
        accept_next();
        d_thread = std::jthread([this] { d_context.run(); });
    }

    void stop() {
        d_context.stop();
        d_thread = {};
    }

private:
    /// Waits asynchronously for the next connection, and then for the one after it.
    void accept_next() {
        d_acceptor.async_accept([this](error_code error, tcp::socket socket) {
            if (!error) {
                add_session(std::move(socket));
                return accept_next();
            }
            // The process may be out of descriptors, and trying again at once would spin.
            d_retry.expires_after(std::chrono::milliseconds(100));
            d_retry.async_wait([this](error_code) { accept_next(); });
        });
    }

    /// Starts to serve a new connection. With too many connections, the oldest is closed, so that
    /// idle ones cannot lock others out.
    void add_session(tcp::socket socket) {
        constexpr size_t max_sessions = 32;
        d_sessions.remove_if([](const auto& session) { return session.expired(); });
        if (d_sessions.size() == max_sessions) {
            d_sessions.front().lock()->close();
            d_sessions.pop_front();
        }
        const auto session = std::make_shared<http_session>(std::move(socket));
        d_sessions.push_back(session);
        session->start(d_page_at);
    }

    page_source d_page_at;
    asio::io_context d_context{1};
    tcp::acceptor d_acceptor;
    asio::steady_timer d_retry{d_context};
    std::list<std::weak_ptr<http_session>> d_sessions;
    std::jthread d_thread;
};

http_server::http_server(const std::string& address, uint16_t port) {
    error_code malformed;
    const asio::ip::address parsed = asio::ip::make_address(address, malformed);
    if (malformed)
        throw std::invalid_argument(fmt::format("'{}' is not an IP address", address));
    try {
        d_impl = std::make_unique<impl>(tcp::endpoint(parsed, port));
    } catch (const boost::system::system_error& error) {
        throw std::invalid_argument(fmt::format("cannot listen on TCP port {} of {}: {}", port,
                                                address, error.code().message()));
    }
}

http_server::~http_server() = default;

uint16_t http_server::port() const { return d_impl->port(); }
void http_server::serve(page_source page_at) { d_impl->serve(std::move(page_at)); }
void http_server::stop() { d_impl->stop(); }

} // namespace gr::qec::server
