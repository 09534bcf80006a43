currency: EUR
countries: [DE, FR]
