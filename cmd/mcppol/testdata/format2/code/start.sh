exec server weather
