// The loan of a device context to a child, which saves a new context if the child only prepares an exec.
//
// The parent's device thread runs the child's code, with a second channel that the child's server serves. The parent
// waits meanwhile. The loan ends when the child execs or exits, or else when it blocks, computes or needs more memory.
// It then starts a context of its own from the snapshot. That repeats the code since the fork, and the server answers
// its calls from a journal instead of performing them again.
#pragma once

#include "rpc-host/snapshot.h"
#include "wrapper/abi/channel.h"

#include <sys/types.h>

// The parent calls this before it forks. Returns false if host memory is exhausted.
bool create_loan(void);
// Then the parent calls the first, and the child the second. The first returns when the loan has ended, with whether
// the child has finished without a context of its own.
bool wait_for_loan(pid_t child);
void accept_loan(struct snapshot_chunk *snapshot);
void destroy_loan(void);

// The rest is for the child. The last five functions are called only while `is_context_borrowed`.
extern bool is_context_borrowed;

// Moves the child to its own context, unless it has one.
void require_context(void);
// Ends the loan, if there is one, for a child that is terminating.
void release_borrowed_context(void);

void record_request(union request_header header);
// Called after the reply is in the channel.
void record_reply(void);
// Called while the server waits for the device.
void check_loan(void);

// Between these two, the parent may take its context back.
void begin_revocable_wait(void);
void end_revocable_wait(void);
