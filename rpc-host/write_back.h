// Synchronizes shared file mappings outside host calls: periodically, and on every kind of termination.
#pragma once

// Starts the write-back thread, unless it is running.
void start_write_back(void);
// A child of fork inherits neither the lock nor the copy agent nor the thread. It calls the second when it has a context.
void reset_write_back_in_child(void);
void restart_write_back(void);
// Whether the program has ever mapped a shared file.
bool has_mapped_shared_files(void);

// A recursive lock that protects the regions, which the write-back thread also accesses.
void lock_mappings(void);
void unlock_mappings(void);

// Performs the final write-back. Any thread may call this when the run terminates.
enum termination_kind { TERMINATED_IN_CALL, TERMINATED_ASYNCHRONOUSLY, TERMINATED_BY_FAULT };
void perform_final_write_back(enum termination_kind kind);

// Called by the signal handler. Requests the final write-back, after which the process terminates by `signal`.
void terminate_after_write_back(int signal);
// Does not return if terminate_after_write_back has been called.
void check_for_termination(void);
