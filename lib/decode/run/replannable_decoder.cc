// Plans a decoder again for new priors, and hands the result to the thread that decodes.

#include "decode/run/replannable_decoder.h"

#include "model/dem/other_priors.h"

#include <utility>

namespace gr::qec::decode {

replannable_decoder::replannable_decoder(model source, std::vector<uint32_t> varying,
                                         multi_device_decoder planned)
    : d_source(std::move(source)), d_varying(std::move(varying)),
      d_latest(std::make_shared<multi_device_decoder>(std::move(planned))) {}

std::shared_ptr<const multi_device_decoder> replannable_decoder::latest() const {
    const std::lock_guard lock(d_mutex);
    return d_latest;
}

void replannable_decoder::set_priors(const std::vector<double>& priors) {
    check_priors(d_source, priors);
    const std::lock_guard planning(d_planning_mutex);
    // Each shot brings the priors of the varying errors, so those count as unchanged.
    std::vector<double> fixed = priors;
    for (const uint32_t error : d_varying)
        fixed[error] = written_priors(d_source)[error];
    std::shared_ptr<const multi_device_decoder> planned = latest();
    // Without varying errors, the first plan may have had its rates from a parameter.
    if (d_priors ? fixed != *d_priors : d_varying.empty() || fixed != written_priors(d_source))
        planned = std::make_shared<multi_device_decoder>(
            planned->replanned(with_varying_priors(with_priors(d_source, fixed), d_varying)));
    d_priors = std::move(fixed);
    const std::lock_guard lock(d_mutex);
    d_latest.swap(planned);
    d_waiting.reset();
}

/// Checks the priors, and keeps them for apply_waiting_priors() in place of any earlier ones.
void replannable_decoder::set_priors_later(std::vector<double> priors) {
    check_priors(d_source, priors);
    const std::lock_guard lock(d_mutex);
    d_waiting = std::move(priors);
}

/// Calls set_priors() if there are priors waiting.
void replannable_decoder::apply_waiting_priors() {
    std::unique_lock lock(d_mutex);
    const std::optional<std::vector<double>> priors = std::exchange(d_waiting, std::nullopt);
    lock.unlock();
    if (priors)
        set_priors(*priors);
}

} // namespace gr::qec::decode
