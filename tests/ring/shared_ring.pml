/*
 * The shared ring of include/gnuradio/qec/ring/detail/slot_port.h, one shared access a step: a
 * transport that fills and sends in slot order, a lead, a peer, and a worker of the lead's.
 *
 * test_model.py checks it, and that it fails with each WITHOUT_ rule defined. Memory is sequentially
 * consistent here; the code gets that from acquire, release and fences.
 */

#define SLOTS 2
#ifndef FRAMES
#define FRAMES 4
#endif
#define NONE 255

mtype = { for_lead, for_worker, for_peer, bad };

/* Shared. */
bool rx_flag[SLOTS];
bool tx_flag[SLOTS];
mtype rx_kind[SLOTS];
bit rx_key[SLOTS];
byte rx_number[SLOTS];
byte tx_number[SLOTS];
byte done[2];
byte freed;

/* The lead's desk. */
byte inflight_call = NONE;
bit inflight_key;
bool is_finished;

/* For the checks alone: the calls sent and run with each key, and each call's place among them. */
byte num_sent[2];
byte num_run[2];
byte rank_in_key[FRAMES];
byte num_answered;

inline run_call(number, key) {
    assert(rank_in_key[number] == num_run[key]);
    num_run[key]++
}

inline answer(number) {
    assert(!tx_flag[number % SLOTS]);
    tx_number[number % SLOTS] = number;
    tx_flag[number % SLOTS] = true
}

/* It looks only at the RX flag, which is the least that a provider does. */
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

active proctype sender() {
    do
    :: num_answered == FRAMES -> break
    :: num_answered < FRAMES && tx_flag[num_answered % SLOTS] ->
        assert(tx_number[num_answered % SLOTS] == num_answered);
        atomic { tx_flag[num_answered % SLOTS] = false; num_answered++ }
    od
}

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

#ifdef WITHOUT_DESK_ORDER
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

init {
    atomic { run dispatcher(0); run dispatcher(1) }
    timeout;
    assert(num_answered == FRAMES && freed == FRAMES);
    assert(num_run[0] == num_sent[0] && num_run[1] == num_sent[1])
}
