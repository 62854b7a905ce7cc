data: {ask: false, report: true}
files: [morning.mbox]
