// The values of --reverse-offload. The last two ignore the cost model, in order to test coherence.
#pragma once

enum phase_policy { POLICY_AUTO, POLICY_NEVER, POLICY_ALWAYS, POLICY_ALTERNATE };
