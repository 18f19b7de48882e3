/*
 * A Promela model of the ring that dispatchers share, whose rules are at the top of
 * include/gnuradio/qec/ring/detail/slot_port.h. Each step makes one access to shared memory. The
 * processes are a transport that fills and sends in slot order, the lead dispatcher (0), a peer
 * dispatcher (1), and a worker of the lead.
 *
 * test_model.py checks the model with spin, and checks that it fails when any WITHOUT_ macro removes
 * a rule. Memory is sequentially consistent here. The code gets that from acquire, release and fences.
 */

#define SLOTS 2
#ifndef FRAMES
#define FRAMES 4
#endif
#define NONE 255

/* A frame is for the lead, for its worker or for the peer, or it is malformed. */
mtype = { for_lead, for_worker, for_peer, bad };

/* The ring, and the progress that the dispatchers publish. */
bool rx_flag[SLOTS];
bool tx_flag[SLOTS];
mtype rx_kind[SLOTS];
bit rx_key[SLOTS];
byte rx_number[SLOTS];
byte tx_number[SLOTS];
byte done[2];
byte freed;

/* The lead's one in-flight slot: the number and key of the call that its worker holds. */
byte inflight_call = NONE;
bit inflight_key;
bool is_finished;

/* Only the assertions use these: the calls sent and run with each key, and each call's rank among
 * those with its key. */
byte num_sent[2];
byte num_run[2];
byte rank_in_key[FRAMES];
byte num_answered;

/* Calls with one key must run in the order in which they were sent. */
inline run_call(number, key) {
    assert(rank_in_key[number] == num_run[key]);
    num_run[key]++
}

/* A reply must never overwrite one that has not been sent. */
inline answer(number) {
    assert(!tx_flag[number % SLOTS]);
    tx_number[number % SLOTS] = number;
    tx_flag[number % SLOTS] = true
}

/* The transport fills a slot as soon as its RX flag is clear, which is the least that a provider
 * checks. */
active proctype receiver() {
    byte number = 0;
    mtype kind;
    bit key;
    do
    :: number == FRAMES -> break
    :: number < FRAMES && !rx_flag[number % SLOTS] ->
        atomic {
            if :: kind = for_lead :: kind = for_worker :: kind = for_peer :: kind = bad fi;
            if :: key = 0 :: kind != bad -> key = 1 fi;
            rx_kind[number % SLOTS] = kind;
            rx_key[number % SLOTS] = key;
            rx_number[number % SLOTS] = number;
            if
            :: kind != bad -> rank_in_key[number] = num_sent[key]; num_sent[key]++
            :: else
            fi;
            kind = 0; key = 0
        }
        atomic { rx_flag[number % SLOTS] = true; number++ }
    od
}

/* The transport sends the replies in slot order. */
active proctype sender() {
    do
    :: num_answered == FRAMES -> break
    :: num_answered < FRAMES && tx_flag[num_answered % SLOTS] ->
        assert(tx_number[num_answered % SLOTS] == num_answered);
        atomic { tx_flag[num_answered % SLOTS] = false; num_answered++ }
    od
}

/* The worker runs the call in the in-flight slot, and marks it as finished. */
active proctype worker() {
end:
    do
    :: inflight_call != NONE && !is_finished -> run_call(inflight_call, inflight_key); is_finished = true
    od
}

#define slot (cursor % SLOTS)
#define is_own ((rx_kind[slot] == for_peer) == (self == 1))

#ifdef WITHOUT_LAP_CHECK
#define has_frame (cursor < FRAMES && rx_flag[slot])
#else
#define has_frame (cursor < FRAMES && cursor < freed + SLOTS && rx_flag[slot])
#endif

#ifdef WITHOUT_PEER_ORDER
#define peer_has_run true
#else
#define peer_has_run (done[1 - self] >= after[rx_key[slot]])
#endif

#ifdef WITHOUT_INFLIGHT_ORDER
#define inflight_allows (self == 1 || inflight_call == NONE || rx_kind[slot] != for_worker)
#else
#define inflight_allows (self == 1 || inflight_call == NONE || (rx_kind[slot] != for_worker && inflight_key != rx_key[slot]))
#endif

#ifdef WITHOUT_TX_CHECK
#define can_answer true
#else
#define can_answer (!tx_flag[slot])
#endif

#ifdef WITHOUT_WAITING_TO_FREE
#define can_free (freed < done[0])
#else
#define can_free (freed < done[0] && freed < done[1])
#endif

/* A frame that must wait is polled again, so here it is not taken until it can go on. What it waits
 * for stays true once it is. */
#define can_go_on (!is_own || (can_answer && (rx_kind[slot] == bad || (peer_has_run && inflight_allows))))

/* A dispatcher answers for its worker, frees a slot, or takes the next frame. */
proctype dispatcher(bit self) {
    byte cursor = 0;
    byte after[2];
    mtype kind;
    bit key;
    do
    :: self == 0 && is_finished ->
        answer(inflight_call);
        atomic { inflight_call = NONE; inflight_key = 0; is_finished = false }
        done[0] = cursor
    :: self == 0 && can_free ->
        rx_flag[freed % SLOTS] = false;
        freed++
    :: has_frame && can_go_on ->
        atomic { assert(rx_number[slot] == cursor); kind = rx_kind[slot]; key = rx_key[slot] }
        if
        :: (kind == for_peer) != (self == 1) ->
            if :: kind != bad -> after[key] = cursor + 1 :: else fi
        :: self == 0 && kind == bad ->
#ifdef WITHOUT_FILLING_HOLES
            skip
#else
            answer(cursor)
#endif
        :: self == 0 && kind == for_worker -> atomic { inflight_key = key; inflight_call = cursor }
        :: else -> run_call(cursor, key); answer(cursor)
        fi;
        atomic {
            cursor++; kind = 0; key = 0;
            done[self] = (self == 0 && inflight_call != NONE -> inflight_call : cursor)
        }
    :: cursor == FRAMES && (self == 1 || freed == FRAMES) -> break
    od
}

/* When nothing can move any more, every frame must have been run, answered and freed. */
init {
    atomic { run dispatcher(0); run dispatcher(1) }
    timeout;
    assert(num_answered == FRAMES && freed == FRAMES);
    assert(num_run[0] == num_sent[0] && num_run[1] == num_sent[1])
}
