# The rule for prometheus-adapter that gives the autoscaler in deploy/kubernetes its metric.
externalRules:
  - seriesQuery: 'tumble_bakes_pending{namespace!=""}'
    resources:
      overrides:
        namespace: {resource: namespace}
    # Every server reports the whole farm's number, so a sum would grow with each server that is added.
    metricsQuery: max(<<.Series>>{<<.LabelMatchers>>})
