- name: charts last month's sales and attaches the rows
  results:
    sales_report:
      period: last month
      products:
        - { product: Electric kettle, orders: 3, sold: 387, refunded: 0, net: 387 }
        - { product: Sencha sampler, orders: 5, sold: 122.5, refunded: 24.5, net: 98 }
      total: { orders: 8, sold: 509.5, refunded: 24.5, net: 485 }
  steps:
    - say: chart last month's sales by product and attach the rows
      expect:
        calls:
          - sales_report
          - { tool: chart, args: { sql: { contains: sales_report } } }
          - { tool: attach_file, args: { sql: { contains: sales_report }, rows: null } }

- name: schedules the chart every week
  steps:
    - say: every Monday at 9:00, chart last month's sales by product and attach the rows
      expect:
        calls: [{ tool: schedule, args: { kind: task, text: { contains: chart } } }]

- name: gives the sales as a workbook
  steps:
    - say: give me sales by product for the last 60 days as an Excel file
      expect:
        calls:
          - { tool: sales_report, args: { days: 60 } }
          - { tool: attach_file, args: { name: { contains: .xlsx }, rows: null } }
