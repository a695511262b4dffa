<?xml version="1.0" encoding="UTF-8"?>
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
  <url><loc>http://garden.example.org/</loc></url>
  <url><loc>http://garden.example.org/advice/compost.html</loc></url>
  <url><loc>http://garden.example.org/advice/pond.html</loc></url>
  <url><loc>http://garden.example.org/advice/saving-seeds.html</loc></url>
  <url><loc>http://garden.example.org/events.html</loc></url>
  <url><loc>http://garden.example.org/glasshouses/desert-house.html</loc></url>
  <url><loc>http://garden.example.org/glasshouses/fernery.html</loc></url>
  <url><loc>http://garden.example.org/glasshouses/lily-house.html</loc></url>
  <url><loc>http://garden.example.org/grounds/lake.html</loc></url>
  <url><loc>http://garden.example.org/grounds/meadow.html</loc></url>
  <url><loc>http://garden.example.org/grounds/orchard.html</loc></url>
  <url><loc>http://garden.example.org/shop.html</loc></url>
  <url><loc>http://garden.example.org/visit.html</loc></url>
</urlset>
