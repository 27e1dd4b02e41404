document.title = JSON.parse(document.getElementById("bake").textContent).title;
