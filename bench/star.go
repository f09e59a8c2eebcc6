package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	starSales     = 10_000_000
	starCustomers = 300_000
	starProducts  = 40_000
	starStores    = 400
	starOffers    = 300
	starDays      = 5 * 365
	// linesPerTicket is how many sales share a day, a store and a customer.
	linesPerTicket = 4
)

const (
	byDay      = " JOIN days d ON d.day_id = s.day_id"
	byStore    = " JOIN stores t ON t.store_id = s.store_id"
	byProduct  = " JOIN products p ON p.product_id = s.product_id"
	byCustomer = " JOIN customers c ON c.customer_id = s.customer_id"
)

// starReports show whether speed carries over to queries that nobody has looked at: do not profile them.
var starReports = []string{
	"SELECT sum(s.paid * s.discount) FROM sales s" + byDay + " WHERE d.year_number = 2023 AND s.discount BETWEEN 0.05 AND 0.10 AND s.quantity < 5",
	"SELECT d.year_number, p.brand, sum(s.paid) FROM sales s" + byDay + byProduct + byStore + " WHERE p.category = 'category 7' AND t.region = 'asia' GROUP BY 1, 2 ORDER BY 1, 2",
	"SELECT c.country, t.region, d.year_number, sum(s.paid - s.cost) FROM sales s" + byCustomer + byStore + byDay + " WHERE c.segment = 'segment 1' AND d.year_number >= 2022 GROUP BY 1, 2, 3 ORDER BY 1, 2, 3",
	"SELECT p.department, p.category, sum(s.paid), sum(s.quantity) FROM sales s" + byProduct + " GROUP BY ROLLUP (p.department, p.category) ORDER BY 1 NULLS LAST, 2 NULLS LAST",
	"SELECT t.region, sum(CASE WHEN d.weekday = 'Saturday' THEN s.paid END), sum(CASE WHEN d.weekday = 'Sunday' THEN s.paid END), avg(s.quantity) FROM sales s" + byStore + byDay + " GROUP BY 1 ORDER BY 1",
	"SELECT * FROM (SELECT p.department, p.name, sum(s.paid) AS revenue, rank() OVER (PARTITION BY p.department ORDER BY sum(s.paid) DESC) AS place FROM sales s" + byProduct + byDay +
		" WHERE d.year_number = 2024 GROUP BY 1, 2) ranked WHERE place <= 3 ORDER BY 1, 4, 2",
	"WITH yearly AS (SELECT s.customer_id, d.year_number, sum(s.paid) AS paid FROM sales s" + byDay + " GROUP BY 1, 2) " +
		"SELECT a.customer_id, b.paid - a.paid AS growth FROM yearly a JOIN yearly b ON a.customer_id = b.customer_id WHERE a.year_number = 2023 AND b.year_number = 2024 ORDER BY 2 DESC, 1 LIMIT 100",
	"SELECT d.year_number, d.month_number, count(DISTINCT s.customer_id), count(DISTINCT s.ticket) FROM sales s" + byDay + byStore + " WHERE t.region = 'europe' GROUP BY 1, 2 ORDER BY 1, 2",
	"SELECT coalesce(o.channel, 'none'), count(*), sum(s.paid), avg(s.discount) FROM sales s LEFT JOIN offers o ON o.offer_id = s.offer_id GROUP BY 1 ORDER BY 1",
	"SELECT c.country, count(*) FROM customers c WHERE EXISTS (SELECT 1 FROM sales s" + byDay + " WHERE s.customer_id = c.customer_id AND d.year_number = 2021) " +
		"AND NOT EXISTS (SELECT 1 FROM sales s" + byDay + " WHERE s.customer_id = c.customer_id AND d.year_number = 2025) GROUP BY 1 ORDER BY 1",
	"SELECT d.day_date, sum(s.paid), avg(sum(s.paid)) OVER (ORDER BY d.day_date ROWS BETWEEN 6 PRECEDING AND CURRENT ROW) FROM sales s" + byDay + " GROUP BY 1 ORDER BY 1",
	"SELECT c.name, c.city, large.ticket, large.total FROM (SELECT ticket, customer_id, sum(paid) AS total FROM sales GROUP BY 1, 2 HAVING sum(quantity) > 30) large " +
		"JOIN customers c ON c.customer_id = large.customer_id ORDER BY 4 DESC, 3 LIMIT 50",
	"SELECT a.product_id, b.product_id, count(*) AS together FROM sales a JOIN sales b ON a.ticket = b.ticket AND a.product_id < b.product_id " +
		"JOIN stores t ON t.store_id = a.store_id WHERE t.region = 'oceania' GROUP BY 1, 2 ORDER BY together DESC, 1, 2 LIMIT 20",
	"SELECT p.brand, count(*) FROM sales s" + byProduct + " WHERE s.paid > (SELECT 3 * avg(paid) FROM sales) AND p.name LIKE '%ka%' GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 20",
}

func runStar(ctx context.Context, c config) (*report, error) {
	sales, customers := c.scaled(starSales), c.scaled(starCustomers)
	s := suite{title: fmt.Sprintf("Reports on %d sales with five dimensions", sales), dir: suiteDir(c, "star")}
	generate := func(name, columns string, rows int, row func(out *bufio.Writer, id int, d draw)) error {
		source := draw(len(s.tables))
		return s.generate(name, columns, func(out *bufio.Writer) {
			for id := range rows {
				row(out, id, source.of(id))
			}
		})
	}
	err := errors.Join(
		generate("days", "day_id INT, day_date DATE, year_number INT, month_number INT, weekday TEXT", starDays, func(out *bufio.Writer, id int, _ draw) {
			day := starDay(id)
			fmt.Fprintf(out, "%s,%s,%d,%d,%s\n", day.Format(dayID), day.Format(time.DateOnly), day.Year(), day.Month(), day.Weekday())
		}),
		generate("stores", "store_id INT, city TEXT, region TEXT, square_metres INT", starStores, func(out *bufio.Writer, id int, d draw) {
			fmt.Fprintf(out, "%d,%s,%s,%d\n", id, logWord(d.below(200)), regions[d.of(0).below(len(regions))], 100+d.of(1).below(5000))
		}),
		generate("offers", "offer_id INT, channel TEXT", starOffers, func(out *bufio.Writer, id int, d draw) {
			fmt.Fprintf(out, "%d,channel %d\n", id, d.below(6))
		}),
		generate("products", "product_id INT, name TEXT, brand TEXT, category TEXT, department TEXT", starProducts, func(out *bufio.Writer, id int, d draw) {
			brand := d.below(1000)
			fmt.Fprintf(out, "%d,%s %d,%s,category %d,department %d\n", id, d.appendWords(nil, 3, ' '), id, logWord(brand), brand/20, brand/100)
		}),
		generate("customers", "customer_id BIGINT, name TEXT, city TEXT, country TEXT, segment TEXT", customers, func(out *bufio.Writer, id int, d draw) {
			city := d.skewed(3000)
			fmt.Fprintf(out, "%d,%s,%s,country %d,segment %d\n", customerID(id), d.appendWords(nil, 2, ' '), logWord(city), city%30, d.of(-2).below(5))
		}),
		generate("sales", "ticket BIGINT, day_id INT, store_id INT, customer_id BIGINT, product_id INT, offer_id INT, "+
			"quantity INT, discount DECIMAL(4,2), paid DECIMAL(12,2), cost DECIMAL(12,2)", sales, func(out *bufio.Writer, id int, d draw) {
			writeSale(out, id/linesPerTicket, starDay(id/linesPerTicket*linesPerTicket*starDays/sales), customers, d)
		}),
	)
	if err != nil {
		return nil, err
	}
	s.ask(starReports)
	return s.run(ctx, c)
}

const dayID = "20060102"

func starDay(number int) time.Time { return time.Date(2021, 1, 1+number, 0, 0, 0, 0, time.UTC) }

// customerID is far from its neighbours, as one that another system gave would be.
func customerID(number int) int { return int(draw(0).of(number) >> 2) }

func writeSale(out *bufio.Writer, ticket int, day time.Time, customers int, d draw) {
	ofTicket := draw(100).of(ticket)
	product, quantity, discount, offer := d.skewed(starProducts), 1+d.of(0).below(10), 0, ""
	if d.chance(30) {
		discount, offer = 1+d.of(1).below(25), fmt.Sprint(d.of(2).below(starOffers))
	}
	cents := quantity * (99 + draw(101).of(product).skewed(50_000))
	fmt.Fprintf(out, "%d,%s,%d,%d,%d,%s,%d,%s,%s,%s\n", ticket, day.Format(dayID), ofTicket.below(starStores), customerID(ofTicket.of(0).below(customers)),
		product, offer, quantity, money(discount), money(cents*(100-discount)/100), money(cents*6/10))
}
