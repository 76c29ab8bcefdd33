name: rides
profile: rides
flags:
  send_anonymous_usage_stats: false
