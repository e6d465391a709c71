int acpp_common_state[4] = {1};
