// The System V and BSD interfaces to signal masks and dispositions.
#pragma clang diagnostic ignored "-Wdeprecated-declarations"
#include <signal.h>

static int change_mask(int how, int sig, sigset_t *previous) {
  sigset_t set = {};
  return sigaddset(&set, sig) ? -1 : sigprocmask(how, &set, previous);
}

int sighold(int sig) { return change_mask(SIG_BLOCK, sig, nullptr); }
int sigrelse(int sig) { return change_mask(SIG_UNBLOCK, sig, nullptr); }
int sigignore(int sig) { return sigaction(sig, &(struct sigaction){.sa_handler = SIG_IGN}, nullptr); }

// The header gives this the symbol __xpg_sigpause.
int sigpause(int sig) {
  sigset_t mask = {};
  return sigprocmask(SIG_BLOCK, nullptr, &mask) || sigdelset(&mask, sig) ? -1 : sigsuspend(&mask);
}

sighandler_t sigset(int sig, sighandler_t disp) {
  struct sigaction previous;
  sigset_t mask = {};
  if (sigaction(sig, disp == SIG_HOLD ? nullptr : &(struct sigaction){.sa_handler = disp}, &previous) ||
      change_mask(disp == SIG_HOLD ? SIG_BLOCK : SIG_UNBLOCK, sig, &mask))
    return SIG_ERR;
  return sigismember(&mask, sig) ? SIG_HOLD : previous.sa_handler;
}

static int change_bsd_mask(int how, int mask) {
  sigset_t previous = {};
  return sigprocmask(how, &(sigset_t){{(unsigned)mask}}, &previous) ? -1 : (int)previous.__val[0];
}

int sigblock(int mask) { return change_bsd_mask(SIG_BLOCK, mask); }
int sigsetmask(int mask) { return change_bsd_mask(SIG_SETMASK, mask); }
int siggetmask(void) { return change_bsd_mask(SIG_BLOCK, 0); }
